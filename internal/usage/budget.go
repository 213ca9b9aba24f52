package usage

import (
	"context"
	"fmt"
	"time"

	"parley/internal/chat"
	"parley/internal/store"
)

// Budget caps one agent's spending. Zero is no cap.
type Budget struct{ Session, Day, PersonDay Money }

// Pot is one cap with what has been spent of it.
type Pot struct {
	// Key is its name under `budget`, and Name what people call it.
	Key, Name  string
	Spent, Cap Money
}

// Pots reads what a conversation, its agent and a speaker have spent. Days are UTC.
func (b Budget) Pots(ctx context.Context, q *store.Queries, c chat.ConversationID, agent chat.AgentID, speaker chat.Identity) ([]Pot, error) {
	session, err := q.ConversationSpend(ctx, c)
	if err != nil {
		return nil, err
	}
	today, err := q.AgentSpend(ctx, agent, store.At(time.Now().UTC().Truncate(24*time.Hour)), speaker)
	return []Pot{
		{"session", "This conversation", Money(session), b.Session},
		{"day", "This agent today", Money(today.Everyone), b.Day},
		{"person_day", "Your turns today", Money(today.Speaker), b.PersonDay},
	}, err
}

// Empty reports whether no further call may start.
func (p Pot) Empty() bool { return p.Cap > 0 && p.Spent >= p.Cap }

// RanLow reports whether the last cost took it past 80%.
func (p Pot) RanLow(last Money) bool {
	mark := p.Cap * 8 / 10
	return p.Cap > 0 && p.Spent-last < mark && mark <= p.Spent
}

func (p Pot) String() string {
	if p.Cap == 0 {
		return fmt.Sprintf("%s: %s", p.Name, p.Spent)
	}
	return fmt.Sprintf("%s: %s of %s", p.Name, p.Spent, p.Cap)
}
