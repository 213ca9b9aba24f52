package inbox

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

const (
	// yieldFor is how long an agent lets those that were mentioned before it start first. Each app gets its own
	// copy of a message, and one may be late or lost.
	yieldFor  = time.Second
	yieldPoll = 5 * time.Millisecond
)

// yield waits until the agents that the message names before this one have taken it up or turned it down.
func (r *routing) yield(ctx context.Context) error {
	if r.m.Direct {
		return nil
	}
	deadline := time.Now().Add(yieldFor)
	if r.app.Surface.Limits().InOrder {
		// On such a surface every copy is stored at once, and can only be behind an election.
		deadline = deadline.Add(electFor)
	}
	namedBefore := r.m.Mentions[:max(slices.Index(r.m.Mentions, r.self), 0)]
	for _, named := range namedBefore {
		app, ok := r.neighbours[named]
		if !ok {
			continue
		}
		for time.Now().Before(deadline) {
			settled, err := r.settledBy(ctx, app.ID)
			if err != nil {
				return err
			}
			if settled {
				break
			}
			time.Sleep(yieldPoll)
		}
	}
	return nil
}

// settledBy reports whether another app has taken up its copy of the message, or turned it down.
func (r *routing) settledBy(ctx context.Context, app chat.AppID) (bool, error) {
	copies, err := r.store.FindMessages(ctx, r.m.ID)
	if err != nil {
		return false, err
	}
	inputs, err := r.store.FindInputs(ctx, r.m.ID)
	if err != nil {
		return false, err
	}
	decided := slices.ContainsFunc(copies, func(m store.Message) bool { return m.App == app && m.Reason != "" })
	untouched := slices.ContainsFunc(inputs, func(in store.FindInputsRow) bool {
		return in.App == app && in.Input.State == store.InputNew
	})
	return decided && !untouched, nil
}
