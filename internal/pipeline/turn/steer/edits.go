package steer

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/runtime"
	"parley/internal/store"
)

// Edited is ready once there is an edit for GiveEdits.
func (s *Steering) Edited() <-chan struct{} { return s.Line.edits.arrived }

// PresentInputs are the turn's messages as they stand when its prompt is written, which may be long after it began.
func (s *Steering) PresentInputs(ctx context.Context) ([]store.Input, error) {
	inputs := slices.Clone(s.Spec.Inputs)
	for _, m := range s.Line.edits.take() {
		i := slices.IndexFunc(inputs, func(in store.Input) bool { return in.MessageID == m.ID })
		if i < 0 {
			continue
		}
		inputs[i].Message.V = inputs[i].Message.V.WithContentOf(m)
		if err := s.logEdit(ctx, m); err != nil {
			return nil, err
		}
	}
	if len(inputs) == 1 {
		// The turn is stopped if its only message is deleted.
		return inputs, nil
	}
	var standing []store.Input
	for _, in := range inputs {
		stands, err := s.stillAnswers(ctx, in.MessageID)
		if err != nil {
			return nil, err
		}
		if stands {
			standing = append(standing, in)
		}
	}
	if len(standing) == 0 {
		return nil, ending.Deleted
	}
	return standing, nil
}

// stillAnswers reports whether a message is this turn's, and has not been deleted.
func (s *Steering) stillAnswers(ctx context.Context, id chat.MessageID) (bool, error) {
	in, err := s.Store.GetInput(context.WithoutCancel(ctx), s.Spec.Conversation.ID, id)
	return in.TurnID == s.Spec.ID && !in.IsDeleted(), err
}

// takeEdits returns the edits of those messages that the turn still answers.
func (s *Steering) takeEdits(ctx context.Context) (kept []chat.Inbound, _ error) {
	for _, m := range s.Line.edits.take() {
		stands, err := s.stillAnswers(ctx, m.ID)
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
func (s *Steering) logEdit(ctx context.Context, m chat.Inbound) error {
	s.Journal.Retract(s.Journal.Passages())
	if err := s.Journal.Append(ctx, journal.MessageEvent(m)); err != nil {
		return err
	}
	return s.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return repolist.AskForLinked(ctx, tx, s.Spec.Agent, s.Spec.ID, m.Text)
	})
}

// GiveEdits gives edits to an agent that takes messages while it works. For any other they stay pending.
func (s *Steering) GiveEdits(ctx context.Context, agent runtime.Session, draft *compose.Draft) error {
	steerer, ok := agent.(runtime.Steerer)
	if !ok || s.closed || ctx.Err() != nil {
		return nil
	}
	edited, err := s.takeEdits(ctx)
	if err != nil {
		return err
	}
	for _, m := range edited {
		s.unread = append(s.unread, store.Input{Kind: store.InputEdit, Message: store.AsJSON(m)})
		if s.closed {
			continue
		}
		text, err := draft.Edits(ctx, m)
		if err == nil {
			err = steerer.Steer(ctx, runtime.Prompt{Text: text})
		}
		if err != nil {
			// The edit stays unread, so the agent gets it once it has finished.
			s.closed = true
		}
	}
	return nil
}

// ReturnUnreadEdits keeps the edits that the agent did not come to for its next prompt, however this one has ended.
func (s *Steering) ReturnUnreadEdits() {
	isEdit := func(in store.Input) bool { return in.Kind == store.InputEdit }
	for _, in := range slices.Backward(s.unread) {
		if isEdit(in) {
			s.Line.edits.putBack(in.Message.V)
		}
	}
	s.unread = slices.DeleteFunc(s.unread, isEdit)
}

// AskAgain is for an agent that has answered. If it has missed edits, AskAgain takes the answer back, and returns the
// prompt for another. Otherwise it returns nil.
func (s *Steering) AskAgain(ctx context.Context, draft *compose.Draft) (*runtime.Prompt, error) {
	missed, err := s.missedEdits(ctx)
	if err != nil || len(missed) == 0 {
		return nil, err
	}
	text, err := draft.Edits(ctx, missed...)
	if err != nil {
		return nil, err
	}
	for _, m := range missed {
		if err := s.logEdit(ctx, m); err != nil {
			return nil, err
		}
	}
	return &runtime.Prompt{Text: text}, nil
}

// missedEdits returns the edits that the agent finished without. If there are none, the turn takes no more.
func (s *Steering) missedEdits(ctx context.Context) ([]chat.Inbound, error) {
	if err := s.ReturnUnread(ctx); err != nil {
		return nil, err
	}
	for {
		missed, err := s.takeEdits(ctx)
		if err != nil || len(missed) > 0 || s.Line.edits.close() {
			return missed, err
		}
	}
}
