package compose

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
)

// terminals names those who have a terminal open, or have had one since the agent's last turn began.
func terminals(ctx context.Context, t Turn, d *Draft) error {
	users, err := t.Store.ListTerminalUsers(ctx, t.Memory.ID)
	if err != nil || len(users) == 0 {
		return err
	}
	last, err := t.Store.EffectiveTurns(ctx, t.Memory.ID, 1)
	if err != nil {
		return err
	}
	var present, gone []string
	for _, user := range users {
		switch {
		case slices.ContainsFunc(t.AtTerminal, func(p chat.Person) bool { return p.ID == user.Person }):
			present = append(present, user.Name)
		case len(last) == 0 || !user.UpdatedAt.Before(last[0].StartedAt.Time):
			gone = append(gone, user.Name)
		}
	}
	d.text.Terminals(present, gone)
	return nil
}
