package command

import "parley/internal/store"

var stop = command{
	name: "stop",
	does: "end the running turn, and stop any children",
	acts: always,
	run:  runStop,
}

func runStop(running) (Result, error) {
	return Result{Request: store.StopRequest{}}, nil
}
