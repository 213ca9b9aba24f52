package command

import (
	"parley/internal/people/account"
	"parley/internal/store"
)

var undo = command{
	name: "undo",
	does: "take the memory and the working tree back to before the last turn",
	acts: always,
	run:  runUndo,
}

func runUndo(r running) (Result, error) {
	operator, err := r.is(account.Operator)
	return Result{Request: store.UndoRequest{ByOperator: operator}}, err
}
