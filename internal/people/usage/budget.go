package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Caps caps one agent's spending. Zero is no cap.
type Caps struct{ Session, Day, PersonDay Money }

// Budget is one cap with what has been spent of it.
type Budget struct {
	// Key is its name under `budget`, and Name what people call it.
	Key, Name  string
	Spent, Cap Money
}

// Budgets reads what a conversation, its agent and a speaker have spent. Days are UTC.
func (b Caps) Budgets(ctx context.Context, q *store.Queries, c chat.ConversationID, agent chat.AgentID, speaker chat.Identity) ([]Budget, error) {
	session, err := q.ConversationSpend(ctx, c)
	if err != nil {
		return nil, err
	}
	b.Session = cmp.Or(Money(session.Budget), b.Session)
	today, err := q.AgentSpend(ctx, agent, store.Day(time.Now()), speaker)
	return []Budget{
		{"session", "This conversation", Money(session.Spent), b.Session},
		{"day", "This agent today", Money(today.Everyone), b.Day},
		{"person_day", "Your turns today", Money(today.Speaker), b.PersonDay},
	}, err
}

// Empty reports whether no further call may start.
func (p Budget) Empty() bool { return p.Cap > 0 && p.Spent >= p.Cap }

// Low reports whether 80% of it is spent.
func (p Budget) Low() bool { return p.Cap > 0 && p.Spent >= p.Cap*8/10 }

// Topic is the same for as long as one warning is enough.
func (p Budget) Topic(speaker chat.Identity) string {
	switch today := time.Now().UTC().Format(time.DateOnly); p.Key {
	case "session":
		return fmt.Sprintf("budget %d", p.Cap)
	case "day":
		return fmt.Sprintf("budget %d on %s", p.Cap, today)
	default:
		return fmt.Sprintf("budget %d on %s for %s", p.Cap, today, speaker)
	}
}

// Refusal words the end of a turn that found it empty.
func (p Budget) Refusal() string {
	if p.Key == "session" {
		return fmt.Sprintf("The budget is spent (%s). An operator can raise it with !budget and an amount; a message then carries on.", p)
	}
	return fmt.Sprintf("The budget is spent (%s). The owner can raise budget.%s; a message then carries on.", p, p.Key)
}

func (p Budget) String() string {
	if p.Cap == 0 {
		return fmt.Sprintf("%s: %s", p.Name, p.Spent)
	}
	return fmt.Sprintf("%s: %s of %s", p.Name, p.Spent, p.Cap)
}

// SetCap gives a conversation a cap of its own, or with 0 its agent's again.
func SetCap(ctx context.Context, tx *store.Tx, actor string, c chat.ConversationID, limit Money) error {
	detail := "the agent's"
	if limit > 0 {
		detail = limit.String()
	}
	return errors.Join(tx.SetBudget(ctx, c, int64(limit)), tx.Audit(ctx, actor, store.BudgetChanged, string(c), detail))
}
