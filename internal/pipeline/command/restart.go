package command

import "parley/internal/store"

var restart = command{
	name: "restart",
	does: "restart the sandbox with the agent's current configuration, keeping its files and memory",
	acts: always,
	run:  runRestart,
}

func runRestart(running) (Result, error) {
	return Result{Request: store.RestartRequest{}}, nil
}
