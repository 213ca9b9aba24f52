package command

import (
	"parley/internal/people/account"
	"parley/internal/store"
)

var link = command{
	name: "link",
	does: "tie who you are here to your Parley account",
	run:  runLink,
}

func runLink(r running) (Result, error) {
	a, err := r.accounts.Of(r.ctx, r.tx.Queries, r.sender())
	if err != nil {
		return Result{}, err
	}
	if a.Name != "" {
		return sayPrivately("You are linked to the account %s, with the role %s.", a.Name, a.Role)
	}
	path, err := account.OfferLink(r.ctx, r.tx, r.sender(), store.Text(r.Message.Sender.Name))
	if err != nil {
		return Result{}, err
	}
	return sayPrivately("Open this in a browser where you are signed in to Parley. "+
		"It works once, for 15 minutes, and is for you alone.\n%s", r.consoleURL+path)
}
