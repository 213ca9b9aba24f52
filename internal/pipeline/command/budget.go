package command

import (
	"parley/internal/domain/money"
	"parley/internal/people/account"
	"parley/internal/people/usage"
)

var setBudget = command{
	name: "budget",
	args: "[AMOUNT]",
	does: "show this conversation's budget, or as an operator change it",
	acts: withArgs,
	run:  runBudget,
}

func runBudget(r running) (Result, error) {
	operator, err := r.is(account.Operator)
	if err != nil {
		return Result{}, err
	}
	if r.Args != "" && !operator {
		return say("Only an operator can change a budget. If you are one, send !link first.")
	}
	s := setting{usual: "none"}
	if limit := r.Agent.Budget.Session; limit > 0 {
		s.usual = limit.String()
	}
	if limit := money.Money(r.Conversation.Budget); limit > 0 {
		s.current = limit.String()
	}
	dollars, _ := money.ParseDollars(r.Args)
	limit := money.Dollars(dollars)
	value := r.Args
	if limit > 0 {
		value = limit.String()
	}
	s.valid = func(string) string {
		if limit == 0 {
			return "Give an amount of US dollars, as in !budget 50."
		}
		return ""
	}
	s.save = func(string) error { return usage.SetCap(r.ctx, r.tx, string(r.sender()), r.Conversation.ID, limit) }
	return r.change(value, s)
}
