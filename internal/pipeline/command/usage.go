package command

import (
	"cmp"
	"strings"
	"time"

	"parley/internal/domain/money"
	"parley/internal/store"
)

var spend = command{
	name: "usage",
	does: "spend, budgets and allowance",
	run:  runUsage,
}

func runUsage(r running) (Result, error) {
	budgets, err := r.Agent.Budget.Budgets(r.ctx, r.tx.Queries, r.Conversation.ID, r.Agent.ID, r.sender())
	if err != nil {
		return Result{}, err
	}
	payer, err := r.payer()
	if err != nil {
		return Result{}, err
	}
	state, err := r.tx.GetPayer(r.ctx, payer.ID)
	if err != nil && !store.NotFound(err) {
		return Result{}, err
	}
	var lines []string
	for _, budget := range budgets {
		if budget.Key != "session" || r.Begin != nil {
			lines = append(lines, budget.String())
		}
	}
	lines = append(lines, "Allowance: "+cmp.Or(money.Allowances(state.Allowances.V, time.Now()), "none reported"))
	return say("%s", strings.Join(lines, "\n"))
}
