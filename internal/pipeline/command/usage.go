package command

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"parley/internal/people/usage"
	"parley/internal/store"
)

var spend = command{name: "usage", does: "spend, budgets and allowance", run: func(r running) (Result, error) {
	pots, err := r.Agent.Budget.Budgets(r.ctx, r.tx.Queries, r.Conversation.ID, r.Agent.ID, r.sender())
	payer, payerErr := r.payer()
	if err := errors.Join(err, payerErr); err != nil {
		return Result{}, err
	}
	state, err := r.tx.GetPayer(r.ctx, payer.ID)
	if err != nil && !store.NotFound(err) {
		return Result{}, err
	}
	var lines []string
	for _, pot := range pots {
		if pot.Key != "session" || r.Begin != nil {
			lines = append(lines, pot.String())
		}
	}
	lines = append(lines, "Allowance: "+cmp.Or(usage.Allowances(state.Allowances.V, time.Now()), "none reported"))
	return say("%s", strings.Join(lines, "\n"))
}}
