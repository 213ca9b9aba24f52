package conversation

import (
	"context"
	"log/slog"
	"time"

	"parley/internal/domain/event"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/children"
	"parley/internal/store"
)

// retryErrandAfter is the least time between two tries of an errand. The sweep brings the next.
const retryErrandAfter = 5 * time.Second

// errand runs the steps of a parent's round: starting the children, or giving their results a turn. A step runs beside
// the loop, which so still hears a stop.
type errand struct {
	children *children.Service
	claim    *store.Claim
	log      *slog.Logger

	// done is nil unless a step is under way.
	done   chan error
	cancel context.CancelFunc
	// lastSaveOver is closed when the save before sleep has ended, however it did.
	lastSaveOver chan struct{}
	// failedAt is when the last step failed.
	failedAt time.Time
}

// begin is for a conversation that has no turn. It reports whether it has begun to start children.
func (e *errand) begin(ctx context.Context, row store.Conversation) (startsChildren bool, _ error) {
	if row.IsChild() || e.done != nil || time.Since(e.failedAt) < retryErrandAfter {
		return false, nil
	}
	round, due, err := e.children.Due(ctx, row.ID)
	if err != nil || !due {
		return false, err
	}
	ctx, e.cancel = context.WithCancel(ctx)
	done := make(chan error, 1)
	e.done = done
	e.lastSaveOver = make(chan struct{})
	parent := children.Parent{Conversation: row, Claim: e.claim, LastSaveOver: e.lastSaveOver}
	go func() {
		done <- panics.Catch(func() error { return e.children.Advance(ctx, parent, round) })
	}()
	return round.State == store.RoundAsked, nil
}

// finish takes what done has given.
func (e *errand) finish(err error) {
	e.cancel()
	e.done = nil
	e.lastSaveOver = nil
	if err != nil {
		e.failedAt = time.Now()
		e.log.Error("cannot go on with a conversation's children, and will try again", "err", err)
	}
}

// cutShort leaves the step due.
func (e *errand) cutShort() {
	if e.done == nil {
		return
	}
	e.cancel()
	<-e.done //nolint:errcheck // a step that was cut short is done again
	e.finish(nil)
}

// reportToParent follows each reading of a child's inbox.
func (c *conversation) reportToParent(ctx context.Context) error {
	if !c.row.IsChild() {
		return nil
	}
	return c.services.Children.Report(ctx, c.claim, c.row.ID)
}

// passOn takes a message that has answered a child's question, and so gets no turn here.
func passOn(ctx context.Context, tx store.Owned, in store.Input, child string) error {
	passed := event.Reply{To: in.MessageID, Text: "The answer went to " + child + ".", Done: true}
	if _, err := tx.Append(ctx, "", passed); err != nil {
		return err
	}
	return tx.SetInput(ctx, in.ID, store.InputTaken, "")
}
