package turn

import (
	"context"
	"log/slog"
	"time"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/event"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/worker"
)

// conversation is one owner's hold on a conversation. Its loop runs each turn as a child,
// so that it still hears a stop while the agent works.
type conversation struct {
	*Runner
	claim *store.Claim
	log   *slog.Logger

	agent      agent.Agent
	configured bool
	// surface is nil for the API.
	surface surface.Surface

	running *turn
	// interrupter is the input that interrupted the running turn, or the one before.
	interrupter string
	// While a turn runs, it alone changes the row's memory and the worker.
	row    store.Conversation
	worker *worker.Worker
	// remembers is set when the worker holds the earlier turns.
	remembers bool
	// launchedFor is what the worker cannot change while it runs.
	launchedFor launch
	// contextSize is the last that the worker reported.
	contextSize int64
}

func (c *conversation) run(ctx context.Context, bell <-chan struct{}) error {
	defer c.release()
	if err := c.closeOrphan(ctx); err != nil {
		return err
	}
	var coldAt time.Time
	for cut := c.cut; ; {
		if err := c.readInbox(ctx); err != nil {
			return err
		}
		if c.running != nil {
			select {
			case <-bell:
			case <-cut:
				c.running.end(endShutdown)
				cut = nil
			case err := <-c.running.done:
				if c.running = nil; err != nil {
					return err
				}
				coldAt = time.Now().Add(c.agent.WarmFor)
			case <-ctx.Done():
				return ctx.Err()
			}
			continue
		}
		if c.worker == nil {
			return nil
		}
		select {
		case <-bell:
		case <-time.After(time.Until(coldAt)):
			return nil
		case <-c.draining:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// release ends whatever the loop leaves behind.
func (c *conversation) release() {
	if c.running != nil {
		c.running.end(endBroken)
		if err := <-c.running.done; err != nil {
			c.log.Error("cannot record the end of a turn", "err", err)
		}
	}
	c.dismiss()
}

// dismiss ends the worker, if there is one.
func (c *conversation) dismiss() {
	if c.worker == nil {
		return
	}
	if err := c.worker.Close(); err != nil {
		c.log.Warn("the agent did not end cleanly", "err", err)
	}
	c.worker = nil
}

// maxRetries keeps a message that brings the server down from doing so for ever.
const maxRetries = 2

// closeOrphan ends a turn that an earlier owner left running. Only one that cannot have had any effect runs again.
func (c *conversation) closeOrphan(ctx context.Context) error {
	last, err := c.Store.LastTurns(ctx, c.row.ID, 1+maxRetries)
	if err != nil || len(last) == 0 || last[0].Ending != "" {
		return err
	}
	orphan, retries := last[0], 0
	for _, t := range last[1:] {
		if t.Ending != event.Retried {
			break
		}
		retries++
	}
	how := endRetried
	if orphan.ReachedModel || retries == maxRetries {
		how = endLost
	}
	c.log.Warn("found a turn that was cut off", "turn", orphan.ID, "ending", how.Ending)
	c.clearFiles(orphan.ID)
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if how == endRetried {
			if err := tx.ReturnInputs(ctx, c.row.ID, orphan.ID); err != nil {
				return err
			}
		}
		return recordEnd(ctx, tx, orphan.ID, how)
	})
}

func recordEnd(ctx context.Context, tx store.Owned, id chat.TurnID, how ending) error {
	if _, err := tx.Append(ctx, id, event.TurnEnded(how)); err != nil {
		return err
	}
	return tx.EndTurn(ctx, id, how.Ending, store.Now())
}
