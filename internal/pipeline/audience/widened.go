package audience

import (
	"context"
	"time"

	"parley/internal/pipeline/followup"
)

const (
	// freshFor is how long after a person's message its thread is taken to have the same readers.
	freshFor = time.Minute
	// lookUpFor bounds the wait for a surface that is down.
	lookUpFor = 10 * time.Second
)

// Widened reports whether outsiders have come to read the thread while the turn's message waited, as for a slot. The
// turn's audience is that of its message, so such a turn must not run.
func (a *Audience) Widened(ctx context.Context) bool {
	c, kept := a.turn.Conversation, a.turn.Message
	// A follow-up's time does not say when its thread was looked up: a child that goes on repeats its first message.
	fresh := !kept.IsFollowUp() && time.Since(kept.SentAt) < freshFor
	if fresh || kept.Public || a.turn.Surface == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpFor)
	defer cancel()
	app := a.outlets.Apps.Get()[c.App]
	now, err := followup.Thread(ctx, a.outlets.Store.Queries, a.outlets.Children.Inbox, app, c, kept)
	if err != nil {
		// An outage delays an answer and never loses it, so the surface's last word stands.
		a.turn.Log.Warn("cannot look up again who reads a thread", "err", err)
		return false
	}
	return now.Public
}
