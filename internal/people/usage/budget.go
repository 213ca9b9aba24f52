package usage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/store"
)

// Caps limit one agent's spending. Zero is no cap.
type Caps struct{ Session, Day, PersonDay money.Money }

// Budget is one cap with what has been spent of it.
type Budget struct {
	// Key is the cap's name under `budget`, and Name what people call it.
	Key, Name  string
	Spent, Cap money.Money
}

// Budgets reads what a conversation, its agent and a speaker have spent. Days are UTC.
func (c Caps) Budgets(
	ctx context.Context, q *store.Queries, conversation chat.ConversationID, agent chat.AgentID, speaker chat.Identity,
) ([]Budget, error) {
	session, err := q.ConversationSpend(ctx, conversation)
	if err != nil {
		return nil, err
	}
	today, err := q.AgentSpend(ctx, agent, store.Day(time.Now()), speaker)
	if err != nil {
		return nil, err
	}
	sessionCap := cmp.Or(money.Money(session.Budget), c.Session)
	return []Budget{
		{Key: "session", Name: "This conversation", Spent: money.Money(session.Spent), Cap: sessionCap},
		{Key: "day", Name: "This agent today", Spent: money.Money(today.Everyone), Cap: c.Day},
		{Key: "person_day", Name: "Your turns today", Spent: money.Money(today.Speaker), Cap: c.PersonDay},
	}, nil
}

// Empty reports whether no further call may start.
func (b Budget) Empty() bool { return b.Cap > 0 && b.Spent >= b.Cap }

// Low reports whether 80% of the cap is spent.
func (b Budget) Low() bool { return b.Cap > 0 && b.Spent >= b.Warning() }

// Warning is the spend from which the budget is low.
func (b Budget) Warning() money.Money { return b.Cap * 8 / 10 }

// Topic identifies a warning about the budget. It stays the same for as long as one warning is enough.
func (b Budget) Topic(speaker chat.Identity) string {
	today := time.Now().UTC().Format(time.DateOnly)
	switch b.Key {
	case "session":
		return fmt.Sprintf("budget %d", b.Cap)
	case "day":
		return fmt.Sprintf("budget %d on %s", b.Cap, today)
	default:
		return fmt.Sprintf("budget %d on %s for %s", b.Cap, today, speaker)
	}
}

// Refusal words the end of a turn that found the budget empty.
func (b Budget) Refusal() string {
	remedy := "The owner can raise budget." + b.Key
	if b.Key == "session" {
		remedy = "An operator can raise it with !budget and an amount, or under Budgets in the console"
	}
	return fmt.Sprintf("The budget is spent (%s). %s; a message then carries on.", b, remedy)
}

func (b Budget) String() string { return b.Name + ": " + b.Spent.Of(b.Cap) }

// SetCap gives a conversation a cap of its own, or with 0 its agent's again.
func SetCap(ctx context.Context, tx *store.Tx, actor string, c chat.ConversationID, limit money.Money) error {
	detail := "the agent's"
	if limit > 0 {
		detail = limit.String()
	}
	if err := tx.SetBudget(ctx, c, int64(limit)); err != nil {
		return err
	}
	return tx.Audit(ctx, actor, store.BudgetChanged, string(c), detail)
}
