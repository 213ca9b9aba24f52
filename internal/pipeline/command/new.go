package command

import "parley/internal/store"

var forget = command{
	name: "new",
	does: "drop this agent's memory of the thread",
	acts: always,
	run:  runNew,
}

func runNew(running) (Result, error) {
	return Result{Request: store.ForgetRequest{}}, nil
}
