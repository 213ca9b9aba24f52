package inbox

import (
	"context"
	"slices"
	"time"

	"parley/internal/store"
)

const (
	// yieldFor is how long an agent lets those that were mentioned before it start first. Each app gets its own
	// copy of a message, and one may be late or lost.
	yieldFor  = time.Second
	yieldPoll = 5 * time.Millisecond
)

// yield waits until the agents that the message names before this one have taken it up or turned it down.
func (s *sorting) yield(ctx context.Context) error {
	deadline := time.Now().Add(yieldFor)
	if s.app.Surface.Limits().InOrder {
		// There every copy is stored at once, and can only be behind an election.
		deadline = deadline.Add(electFor)
	}
	for _, named := range s.m.Mentions[:max(slices.Index(s.m.Mentions, s.self), 0)] {
		for app, ok := s.neighbours[named]; ok && !s.m.Direct && time.Now().Before(deadline); time.Sleep(yieldPoll) {
			copies, err := s.Store.FindMessages(ctx, s.m.ID)
			if err != nil {
				return err
			}
			inputs, err := s.Store.FindInputs(ctx, s.m.ID)
			if err != nil {
				return err
			}
			decided := slices.ContainsFunc(copies, func(m store.Message) bool { return m.App == app.ID && m.Reason != "" })
			if decided && !slices.ContainsFunc(inputs, func(in store.FindInputsRow) bool { return in.App == app.ID && in.Input.State == store.InputNew }) {
				break
			}
		}
	}
	return nil
}
