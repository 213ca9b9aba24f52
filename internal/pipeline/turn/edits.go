package turn

import (
	"context"
	"slices"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/pipeline/repolist"
	"parley/internal/runtime"
	"parley/internal/store"
)

// edits holds a turn's messages that have been edited since the agent was last told, as they now read.
type edits struct {
	arrived chan struct{}

	mu      sync.Mutex
	pending []chat.Inbound
	closed  bool
}

// Edit has the agent told, before it answers, that one of the turn's messages now reads as m. It reports false if the
// turn is past that.
func (t *Turn) Edit(m chat.Inbound) bool {
	e := &t.edits
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed || t.IsEnding() {
		return false
	}
	e.pending = slices.DeleteFunc(e.pending, func(older chat.Inbound) bool { return older.ID == m.ID })
	e.pending = append(e.pending, m)
	async.Notify(e.arrived)
	return true
}

func (e *edits) take() []chat.Inbound {
	e.mu.Lock()
	defer e.mu.Unlock()
	taken := e.pending
	e.pending = nil
	return taken
}

// putBack makes an edit pending again, unless a newer one of its message is.
func (e *edits) putBack(m chat.Inbound) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.ContainsFunc(e.pending, func(newer chat.Inbound) bool { return newer.ID == m.ID }) {
		e.pending = slices.Insert(e.pending, 0, m)
	}
	async.Notify(e.arrived)
}

// close takes no more edits, unless one is pending. It reports whether it has closed.
func (e *edits) close() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = len(e.pending) == 0
	return e.closed
}

// presentInputs are the turn's messages as they stand when its prompt is written, which may be long after it began.
func (r *run) presentInputs(ctx context.Context) ([]store.Input, error) {
	inputs := slices.Clone(r.spec.Inputs)
	for _, m := range r.turn.edits.take() {
		i := slices.IndexFunc(inputs, func(in store.Input) bool { return in.MessageID == m.ID })
		if i < 0 {
			continue
		}
		inputs[i].Message.V = inputs[i].Message.V.WithContentOf(m)
		if err := r.logEdit(ctx, m); err != nil {
			return nil, err
		}
	}
	if len(inputs) == 1 {
		// The turn is stopped if its only message is deleted.
		return inputs, nil
	}
	var standing []store.Input
	for _, in := range inputs {
		stands, err := r.stillAnswers(ctx, in.MessageID)
		if err != nil {
			return nil, err
		}
		if stands {
			standing = append(standing, in)
		}
	}
	if len(standing) == 0 {
		return nil, Deleted
	}
	return standing, nil
}

// stillAnswers reports whether a message is this turn's, and has not been deleted.
func (r *run) stillAnswers(ctx context.Context, id chat.MessageID) (bool, error) {
	in, err := r.shared.Store.GetInput(context.WithoutCancel(ctx), r.spec.Conversation.ID, id)
	return in.TurnID == r.spec.ID && !in.IsDeleted(), err
}

// takeEdits returns the edits of those messages that the turn still answers.
func (r *run) takeEdits(ctx context.Context) (kept []chat.Inbound, _ error) {
	for _, m := range r.turn.edits.take() {
		stands, err := r.stillAnswers(ctx, m.ID)
		if err != nil {
			return nil, err
		}
		if stands {
			kept = append(kept, m)
		}
	}
	return kept, nil
}

// logEdit logs an edit as the agent gets it, and takes back the answer so far, so that the thread is left with one.
// It keeps the repositories that the edit links to for the next turn.
func (r *run) logEdit(ctx context.Context, m chat.Inbound) error {
	r.journal.Retract(r.journal.Passages())
	if err := r.journal.Append(ctx, messageEvent(m)); err != nil {
		return err
	}
	return r.order.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return repolist.AskForLinked(ctx, tx, r.spec.Agent, r.spec.ID, m.Text)
	})
}

// steerEdits gives edits to an agent that takes messages while it works. For any other they stay pending.
func (r *run) steerEdits(ctx context.Context) error {
	steerer, ok := r.agent().(runtime.Steerer)
	if !ok || r.steers == nil || ctx.Err() != nil {
		return nil
	}
	edited, err := r.takeEdits(ctx)
	if err != nil {
		return err
	}
	for _, m := range edited {
		r.unread = append(r.unread, store.Input{Kind: store.InputEdit, Message: store.AsJSON(m)})
		if r.steers == nil {
			continue
		}
		text, err := r.draft.Edits(ctx, m)
		if err == nil {
			err = steerer.Steer(ctx, runtime.Prompt{Text: text})
		}
		if err != nil {
			// The edit stays unread, so the agent gets it once it has finished.
			r.steers = nil
		}
	}
	return nil
}

// returnUnreadEdits keeps the edits that the agent did not come to for its next prompt, however this one has ended.
func (r *run) returnUnreadEdits() {
	isEdit := func(in store.Input) bool { return in.Kind == store.InputEdit }
	for _, in := range slices.Backward(r.unread) {
		if isEdit(in) {
			r.turn.edits.putBack(in.Message.V)
		}
	}
	r.unread = slices.DeleteFunc(r.unread, isEdit)
}

// pursueEdited is pursue, until the agent has answered its messages as they now read.
func (r *run) pursueEdited(ctx context.Context, p runtime.Prompt) outcome {
	for {
		result := r.pursue(ctx, p)
		if result.ending != answered || ctx.Err() != nil {
			return result
		}
		missed, err := r.missedEdits(ctx)
		if err != nil {
			return failureUnlessCut(ctx, Broken, err)
		}
		if len(missed) == 0 {
			return result
		}
		if p, err = r.askAgain(ctx, missed); err != nil {
			return failureUnlessCut(ctx, Broken, err)
		}
	}
}

// askAgain takes the answer back, and returns the prompt for another.
func (r *run) askAgain(ctx context.Context, missed []chat.Inbound) (runtime.Prompt, error) {
	text, err := r.draft.Edits(ctx, missed...)
	if err != nil {
		return runtime.Prompt{}, err
	}
	for _, m := range missed {
		if err := r.logEdit(ctx, m); err != nil {
			return runtime.Prompt{}, err
		}
	}
	return runtime.Prompt{Text: text}, nil
}

// missedEdits returns the edits that the agent finished without. If there are none, the turn takes no more.
func (r *run) missedEdits(ctx context.Context) ([]chat.Inbound, error) {
	if err := r.returnUnread(ctx); err != nil {
		return nil, err
	}
	for {
		missed, err := r.takeEdits(ctx)
		if err != nil || len(missed) > 0 || r.turn.edits.close() {
			return missed, err
		}
	}
}
