package turn

import (
	"context"
	"sync/atomic"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
	"parley/internal/store"
)

const (
	// batchFor is the shortest time between two commits of a turn's events. The first words go at once.
	batchFor = 100 * time.Millisecond

	maxToolName   = 100
	maxToolDetail = 2 << 10
	maxToolOutput = 8 << 10
)

// journal turns what an agent does into log events: masked, bounded and in batches.
type journal struct {
	claim  *store.Claim
	turn   chat.TurnID
	text   answerText
	volume volume

	batch     []event.Body
	flushedAt time.Time
	timer     <-chan time.Time

	// reached is set once it is stored that the turn may have had an effect.
	reached atomic.Bool
	// read is how far into the thread the prompt goes, or zero if it holds no more than before.
	read store.Time
	// recounted is set when the prompt says what the working tree has lost.
	recounted bool
}

func newJournal(claim *store.Claim, turn chat.TurnID, masker *secret.Masker) *journal {
	return &journal{claim: claim, turn: turn, text: answerText{masker: masker}}
}

// hide masks more secrets from now on.
func (j *journal) hide(values ...string) { j.text.masker = j.text.masker.With(values...) }

// add takes in one of the agent's events.
func (j *journal) add(ctx context.Context, e runtime.Event) error {
	clean := func(s string, limit int) string { return chat.Clip(j.text.masker.Mask(s), limit) }
	switch e := e.(type) {
	case runtime.Text:
		j.text.write(e)
	case runtime.Retract:
		j.text.retract(e.Passages)
	case runtime.ToolStarted:
		j.text.settle()
		e.ID = shortID(e.ID)
		e.Name = clean(e.Name, maxToolName)
		e.Detail = j.volume.keep(clean(e.Detail, maxToolDetail))
		j.push(event.ToolStarted(e))
	case runtime.ToolEnded:
		e.ID = shortID(e.ID)
		e.Output = j.volume.keep(clean(e.Output, maxToolOutput))
		j.push(event.ToolEnded(e))
	default:
		return nil
	}
	if wait := batchFor - time.Since(j.flushedAt); wait <= 0 {
		return j.flush(ctx)
	} else if j.timer == nil {
		j.timer = time.After(wait)
	}
	return nil
}

func (j *journal) push(bodies ...event.Body) {
	j.batch = append(append(j.batch, j.text.changes()...), bodies...)
}

// due is ready when a batch is waiting for flush.
func (j *journal) due() <-chan time.Time { return j.timer }

// flush commits the agent's batch. That it did anything shows that it reached the model.
func (j *journal) flush(ctx context.Context) error {
	j.flushedAt = time.Now()
	return j.commit(ctx, j.markReached)
}

// append commits an event of Parley's own, after what came before it.
func (j *journal) append(ctx context.Context, body event.Body) error {
	j.push(body)
	return j.commit(ctx, nil)
}

// finish commits the last words together with what end writes.
func (j *journal) finish(ctx context.Context, end func(context.Context, store.Owned) error) error {
	j.text.settle()
	return j.commit(ctx, end)
}

func (j *journal) commit(ctx context.Context, also func(context.Context, store.Owned) error) error {
	j.push()
	j.timer = nil
	return j.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if _, err := tx.Append(ctx, j.turn, j.batch...); err != nil {
			return err
		}
		tx.After(func() { j.batch = nil })
		if also == nil {
			return nil
		}
		return also(ctx, tx)
	})
}

// reach stores that the turn is about to call the model, after which it is never run again unasked.
// Unlike the other methods it may be called from any goroutine.
func (j *journal) reach(ctx context.Context) error {
	if j.reached.Load() {
		return nil
	}
	return j.claim.Write(ctx, j.markReached)
}

func (j *journal) markReached(ctx context.Context, tx store.Owned) error {
	if j.reached.Load() {
		return nil
	}
	tx.After(func() { j.reached.Store(true) })
	if !j.read.IsZero() {
		if err := tx.SetRead(ctx, tx.ID, j.read); err != nil {
			return err
		}
	}
	if j.recounted {
		if err := tx.ClearLost(ctx, tx.ID); err != nil {
			return err
		}
	}
	return tx.SetReachedModel(ctx, j.turn)
}
