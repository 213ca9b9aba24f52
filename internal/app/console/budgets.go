package console

import (
	"cmp"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/people/usage"
)

func budgets(v *visit) error {
	all, err := v.Ops.Budgets(v.ctx, v.by)
	return v.show(frame{Title: "Budgets"}, budgetsPage(all), err)
}

// saveBudget leads back to the list, since the operator may not be able to read the conversation.
func saveBudget(v *visit) error {
	return v.then("/budgets", v.capConversation(chat.ConversationID(strings.TrimSpace(v.value("id")))))
}

func (v *visit) capConversation(id chat.ConversationID) error {
	limit, ok := money.ParseDollars(cmp.Or(strings.TrimSpace(v.value("cap")), "0"))
	if !ok {
		return invalid("give an amount of US dollars, or nothing for the agent's own budget")
	}
	_, err := v.Ops.SetBudget(v.ctx, v.by, id, money.Dollars(limit))
	return err
}

// used is how much of a budget is spent, in percent.
func used(b usage.Budget) float64 {
	if b.Cap == 0 {
		return 0
	}
	return min(100, 100*b.Spent.Dollars()/b.Cap.Dollars())
}
