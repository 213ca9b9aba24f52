package conversation

import (
	"context"
	"time"

	"parley/internal/domain/event"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/children"
	"parley/internal/store"
)

// retryErrandAfter is the least time between two tries of an errand. The sweep brings the next.
const retryErrandAfter = 5 * time.Second

// errand is a step of a parent's round: starting the children, or giving their results a turn. It runs beside the
// loop, which so still hears a stop.
type errand struct {
	// done is nil unless one is under way.
	done   chan error
	cancel context.CancelFunc
	// lastSaveOver is closed when the save before sleep has ended, however it did.
	lastSaveOver chan struct{}
	// failedAt is when the last one failed.
	failedAt time.Time
}

// beginErrand is for a conversation that has no turn.
func (c *conversation) beginErrand(ctx context.Context) error {
	if c.row.IsChild() || c.errand.done != nil || time.Since(c.errand.failedAt) < retryErrandAfter {
		return nil
	}
	round, due, err := c.services.Children.Due(ctx, c.row.ID)
	if err != nil || !due {
		return err
	}
	if round.State == store.RoundAsked {
		// The parent goes to sleep, and so leaves its slot to the children.
		c.warmUntil = time.Time{}
	}
	ctx, cancel := context.WithCancel(ctx)
	e := errand{done: make(chan error, 1), cancel: cancel, lastSaveOver: make(chan struct{})}
	c.errand = e
	parent := children.Parent{Conversation: c.row, Claim: c.claim, LastSaveOver: e.lastSaveOver}
	go func() {
		e.done <- panics.Catch(func() error { return c.services.Children.Advance(ctx, parent, round) })
	}()
	return nil
}

func (c *conversation) finishErrand(err error) {
	c.errand.cancel()
	c.errand = errand{}
	if err != nil {
		c.errand.failedAt = time.Now()
		c.log.Error("cannot go on with a conversation's children, and will try again", "err", err)
	}
}

// cancelErrand leaves the step due.
func (c *conversation) cancelErrand() {
	if c.errand.done == nil {
		return
	}
	c.errand.cancel()
	<-c.errand.done //nolint:errcheck // a step that was cut short is done again
	c.errand = errand{}
}

// reportToParent follows each reading of a child's inbox.
func (c *conversation) reportToParent(ctx context.Context) error {
	if !c.row.IsChild() {
		return nil
	}
	return c.services.Children.Report(ctx, c.claim, c.row.ID)
}

// meetChildren comes before each input is decided. !stop and !new stop the children at once, in any phase. It reports
// whether a command has found children at work.
func (c *conversation) meetChildren(ctx context.Context, in store.Input) (atWork bool, _ error) {
	switch {
	case c.row.IsChild():
		return false, nil
	case in.Kind == store.InputStop, in.Kind == store.InputForget:
		return c.services.Children.Stop(ctx, c.claim, c.row.ID, in.Message.V)
	case in.Kind == store.InputUndo:
		return c.services.Children.Awaited(ctx, c.row.ID)
	}
	return false, nil
}

// passOn takes a message that has answered a child's question, and so gets no turn here.
func passOn(ctx context.Context, tx store.Owned, in store.Input, child string) error {
	passed := event.Reply{To: in.MessageID, Text: "The answer went to " + child + ".", Done: true}
	if _, err := tx.Append(ctx, "", passed); err != nil {
		return err
	}
	return tx.SetInput(ctx, in.ID, store.InputTaken, "")
}
