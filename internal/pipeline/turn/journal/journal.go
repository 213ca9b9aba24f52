// Package journal turns what an agent does into its turn's events: masked, bounded and committed in batches.
package journal

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/audience"
	"parley/internal/runtime"
	"parley/internal/store"
)

const (
	// batchFor is the shortest time between two commits of a turn's events. The first words go at once.
	batchFor = 100 * time.Millisecond
	// remarkPause is the silence after which a remark is logged although nothing has said that it is over.
	remarkPause = time.Second

	maxToolName   = 100
	maxToolDetail = 2 << 10
	maxToolOutput = 8 << 10
)

// Journal writes one turn's events. Only Masker, MarkReached and SetWaiting may be called from other goroutines than
// the turn's.
type Journal struct {
	claim    *store.Claim
	audience *audience.Audience
	turn     chat.TurnID
	masker   atomic.Pointer[secret.Masker]
	text     answerText
	volume   volume
	todos    []event.Todo
	// openCalls has the ids of the agent's tool calls that have no result yet.
	openCalls []string
	wait      wait

	batch     []event.Body
	flushedAt time.Time
	due       <-chan time.Time
	// spokeAt is when the newest piece of text came.
	spokeAt time.Time

	// reached is true once it is stored that the turn may have had an effect.
	reached atomic.Bool
	// onReached is stored together with that.
	onReached func(context.Context, store.Owned) error
}

// New returns the journal of a turn that has been stored.
func New(claim *store.Claim, seenBy *audience.Audience, turn chat.TurnID, masker *secret.Masker) *Journal {
	j := &Journal{claim: claim, audience: seenBy, turn: turn, text: answerText{masker: masker}}
	j.masker.Store(masker)
	return j
}

// Masker hides the installation's secrets and this turn's own.
func (j *Journal) Masker() *secret.Masker { return j.masker.Load() }

// Hide masks more secrets from now on.
func (j *Journal) Hide(secrets ...string) {
	j.text.masker = j.text.masker.With(secrets...)
	j.masker.Store(j.text.masker)
}

// Add takes in one of the agent's events.
func (j *Journal) Add(ctx context.Context, e runtime.Event) error {
	switch e := e.(type) {
	case runtime.Text:
		j.spokeAt = time.Now()
		j.batch = append(j.batch, j.text.write(e)...)
	case runtime.Todos:
		j.addTodos(e)
	case runtime.Retract:
		j.text.retract(e.Passages)
	case runtime.Woken:
		j.batch = append(j.batch, j.text.setAside()...)
	case runtime.ToolStarted:
		// A subagent may be at work while the agent is in the middle of its answer.
		if e.Parent == "" {
			j.batch = append(j.batch, j.text.setAside()...)
		}
		e.ID = shortID(e.ID)
		e.Parent = shortID(e.Parent)
		e.Name = j.clean(e.Name, maxToolName)
		e.Detail = j.volume.keep(j.clean(e.Detail, maxToolDetail))
		e.Arguments = j.keptArguments(e.Arguments)
		e.Edits = j.keptEdits(e.Edits)
		j.openCalls = append(j.openCalls, e.ID)
		j.Queue(event.ToolStarted(e))
	case runtime.ToolEnded:
		e.ID = shortID(e.ID)
		e.Output = j.volume.keep(j.ToolOutput(e.Output))
		e.Edits = j.keptEdits(e.Edits)
		j.openCalls = slices.DeleteFunc(j.openCalls, func(id string) bool { return id == e.ID })
		j.Queue(event.ToolEnded(e))
	default:
		return nil
	}
	wait := batchFor - time.Since(j.flushedAt)
	if wait <= 0 {
		return j.Flush(ctx)
	}
	j.due = time.After(wait)
	return nil
}

// EndOpenCalls is for a program that is stopped in mid-turn, whose calls would seem to run for the rest of the turn.
func (j *Journal) EndOpenCalls() {
	for _, id := range j.openCalls {
		j.Queue(event.ToolEnded{ID: id, Output: "(cut off, since the agent's program was stopped)", Failed: true})
	}
	j.openCalls = nil
}

// ToolOutput is as much of a tool's output as the log keeps, masked.
func (j *Journal) ToolOutput(text string) string {
	return chat.ClipMiddle(j.Masker().WithLines().Mask(text), maxToolOutput)
}

func (j *Journal) clean(text string, limit int) string {
	return chat.Clip(j.Masker().Mask(text), limit)
}

// Queue adds events of Parley's own to the next commit, after the words so far.
func (j *Journal) Queue(events ...event.Body) {
	j.batch = append(j.batch, j.text.changes()...)
	j.batch = append(j.batch, events...)
}

// Append is Queue with a commit at once.
func (j *Journal) Append(ctx context.Context, e event.Body) error {
	if _, steers := e.(event.Message); steers {
		// The words so far answer the earlier messages, whatever this one leads to.
		j.text.keep()
		j.volume.steers++
	}
	j.Queue(e)
	return j.commit(ctx, nil)
}

// Due is ready when a batch is waiting for Flush.
func (j *Journal) Due() <-chan time.Time { return j.due }

// Flush commits the agent's batch. An agent that has done anything has reached the model.
func (j *Journal) Flush(ctx context.Context) error {
	j.flushedAt = time.Now()
	if time.Since(j.spokeAt) >= remarkPause {
		j.batch = append(j.batch, j.text.unloggedRemark()...)
	}
	return j.commit(ctx, j.markReached)
}

// Finish commits the last words together with what end writes.
func (j *Journal) Finish(ctx context.Context, end func(context.Context, store.Owned) error) error {
	j.wait.close()
	j.endSpeech()
	return j.commit(ctx, end)
}

// endSpeech is for an agent that has said all that it will.
func (j *Journal) endSpeech() {
	j.batch = append(j.batch, j.text.endPassage()...)
	j.text.restoreLastWords()
}

func (j *Journal) commit(ctx context.Context, also func(context.Context, store.Owned) error) error {
	j.Queue()
	j.due = nil
	if j.text.owedOfRemark() > 0 {
		j.due = time.After(remarkPause - time.Since(j.spokeAt))
	}
	return j.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if _, err := j.audience.Record(ctx, tx, j.batch...); err != nil {
			return err
		}
		tx.After(func() { j.batch = nil })
		if also == nil {
			return nil
		}
		return also(ctx, tx)
	})
}

// Passages counts the separate pieces of text that the agent has written so far, its remarks too.
func (j *Journal) Passages() int { return len(j.text.passages) }

// Answer is the whole answer so far. Call it only when the agent has finished speaking.
func (j *Journal) Answer() string {
	j.endSpeech()
	return string(j.text.settled)
}

// Retract takes back the answer's last passages.
func (j *Journal) Retract(passages int) { j.text.retract(passages) }

// OnReached sets a write that is made only if the prompt reaches the model.
func (j *Journal) OnReached(write func(context.Context, store.Owned) error) { j.onReached = write }

// MarkReached stores that the turn is about to call the model. After that it is never run again unasked.
func (j *Journal) MarkReached(ctx context.Context) error {
	if j.reached.Load() {
		return nil
	}
	return j.claim.Write(ctx, j.markReached)
}

func (j *Journal) markReached(ctx context.Context, tx store.Owned) error {
	if j.reached.Load() {
		return nil
	}
	tx.After(func() { j.reached.Store(true) })
	if j.onReached != nil {
		if err := j.onReached(ctx, tx); err != nil {
			return err
		}
	}
	return tx.SetReachedModel(ctx, j.turn)
}
