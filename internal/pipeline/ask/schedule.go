package ask

import (
	"context"

	"parley/internal/domain/event"
	"parley/internal/store"
)

// Schedules sets the schedules that speakers confirm.
type Schedules interface {
	// Check comes before the ask is closed, which stays open if the error is a Refusal.
	Check(ctx context.Context, tx *store.Tx, proposal store.Ask) error
	Confirm(ctx context.Context, tx *store.Tx, proposal store.Ask, by Actor) error
}

func setsSchedule(row store.Ask, outcome event.Decided) bool {
	return row.Asked.V.Sort == event.Schedule && outcome.Outcome == event.Approved
}
