package ops

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/people/usage"
	"parley/internal/store"
)

// The list of budgets covers the conversations that were active this recently, and at most so many.
const (
	budgetsFor = 30 * 24 * time.Hour
	maxBudgets = 200
)

// Capped is a conversation's budget. It has nothing of what is said there, nor where that is.
type Capped struct {
	ID      chat.ConversationID
	Agent   string
	Surface chat.Surface
	// Speaker is the person whose turn came last, and who is waiting if the budget is spent.
	Speaker string
	Updated time.Time
	usage.Budget
	// Own is set if the cap is the conversation's own, and not its agent's.
	Own bool
	// Thread is nil unless the caller can read the conversation.
	Thread *resource.Thread
}

// DailyBudget is what an agent has spent today, of its cap for a day.
type DailyBudget struct {
	Agent string
	usage.Budget
}

// Budgets is where the caps bind.
type Budgets struct {
	// Conversations have spent 80% of their cap, or have one of their own. Those at their cap come first.
	Conversations []Capped
	Agents        []DailyBudget
}

// Budgets lists the budgets that an operator may want to raise, those of private conversations too.
func (s *Service) Budgets(ctx context.Context, by Caller) (Budgets, error) {
	if err := by.may(resource.Operate); err != nil {
		return Budgets{}, err
	}
	var all Budgets
	for _, a := range s.ListAgents(by).Agents {
		budgets, err := s.Agents.Get()[a.ID].Budget.Budgets(ctx, s.Store.Queries, "", a.ID, "")
		if err != nil {
			return Budgets{}, err
		}
		all.Agents = append(all.Agents, DailyBudget{Agent: a.Handle, Budget: budgets[1]})
	}
	costly, err := s.costly(ctx, by)
	if err != nil {
		return Budgets{}, err
	}
	for _, row := range costly {
		capped, err := s.capped(ctx, by, row)
		if err != nil {
			return Budgets{}, err
		}
		all.Conversations = append(all.Conversations, capped)
	}
	return all, nil
}

func (s *Service) costly(ctx context.Context, by Caller) ([]store.CostlyConversationsRow, error) {
	least := money.Money(math.MaxInt64)
	for _, a := range s.Agents.Get() {
		if a.Budget.Session > 0 {
			least = min(least, usage.Budget{Cap: a.Budget.Session}.Warning())
		}
	}
	rows, err := s.Store.CostlyConversations(ctx, store.At(time.Now().Add(-budgetsFor)), int64(least))
	if err != nil {
		return nil, err
	}
	var spent, rest []store.CostlyConversationsRow
	for _, row := range rows {
		budget := s.budgetOf(row)
		switch {
		case !by.reaches(row.Conversation.Agent):
		case budget.Empty():
			spent = append(spent, row)
		case budget.Low() || row.Conversation.Budget > 0:
			rest = append(rest, row)
		}
	}
	all := slices.Concat(spent, rest)
	return all[:min(len(all), maxBudgets)], nil
}

func (s *Service) budgetOf(row store.CostlyConversationsRow) usage.Budget {
	c := row.Conversation
	limit := cmp.Or(money.Money(c.Budget), s.Agents.Get()[c.Agent].Budget.Session)
	return usage.Budget{Spent: money.Money(row.Spent), Cap: limit}
}

func (s *Service) capped(ctx context.Context, by Caller, row store.CostlyConversationsRow) (Capped, error) {
	c := row.Conversation
	capped := Capped{
		ID: c.ID, Agent: s.Agents.Get().Handle(c.Agent), Surface: c.Surface, Updated: c.UpdatedAt.UTC(),
		Budget: s.budgetOf(row), Own: c.Budget > 0,
	}
	turns, err := s.Store.LastTurns(ctx, c.ID, 1)
	if err != nil {
		return Capped{}, err
	}
	if len(turns) > 0 {
		capped.Speaker = turns[0].Speaker.V.Shown()
	}
	reads, err := s.Access.mayRead(ctx, by, c)
	if err != nil || !reads {
		return capped, err
	}
	thread, err := s.threadOf(ctx, by, c)
	capped.Thread = &thread
	return capped, err
}
