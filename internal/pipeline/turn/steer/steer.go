package steer

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turnspec"
	"parley/internal/runtime"
	"parley/internal/store"
)

// Steering is the turn's end of a Line. It belongs to the turn's goroutine.
type Steering struct {
	Line    *Line
	Spec    turnspec.Spec
	Store   *store.Queries
	Claim   *store.Claim
	Journal *journal.Journal

	// closed is true once the agent takes no more. unread holds those that it has not had yet, oldest first.
	closed bool
	unread []store.Input
}

// Offers has the messages for Give. It is nil once the agent takes no more.
func (s *Steering) Offers() <-chan store.Input {
	if s.closed {
		return nil
	}
	return s.Line.offers
}

// Give gives a waiting message to the agent. It is marked as taken first, so that no crash answers it twice.
func (s *Steering) Give(ctx context.Context, agent runtime.Session, draft *compose.Draft, input store.Input) error {
	steerer, ok := agent.(runtime.Steerer)
	if !ok || ctx.Err() != nil || s.Spec.Audience.Held() {
		return nil
	}
	text, ok := draft.Steer(ctx, input.Message.V)
	if !ok || ctx.Err() != nil {
		// Later offers stay waiting too, to keep their order.
		s.closed = true
		return nil
	}
	if taken, err := s.take(ctx, input); !taken || err != nil {
		s.closed = true
		return err
	}
	if err := steerer.Steer(ctx, runtime.Prompt{Text: text}); err != nil {
		s.closed = true
		return s.giveBack(ctx, input)
	}
	s.unread = append(s.unread, input)
	return nil
}

// take makes a message this turn's, and keeps the repositories that it links to for the next.
// It takes none that has been edited or deleted since it was offered.
func (s *Steering) take(ctx context.Context, input store.Input) (taken bool, err error) {
	err = s.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		now, err := tx.GetInput(ctx, tx.ID, input.MessageID)
		taken = !now.IsDeleted() && now.Message.V.SameContent(input.Message.V)
		if err != nil || !taken {
			return err
		}
		if err := tx.SetInput(ctx, input.ID, store.InputTaken, s.Spec.ID); err != nil {
			return err
		}
		return repolist.AskForLinked(ctx, tx, s.Spec.Agent, s.Spec.ID, input.Message.V.Text)
	})
	return taken, err
}

func (s *Steering) giveBack(ctx context.Context, input store.Input) error {
	return s.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetInput(ctx, input.ID, store.InputWaiting, "")
	})
}

// MarkRead logs the oldest steer at the point where the agent read it.
func (s *Steering) MarkRead(ctx context.Context) error {
	if len(s.unread) == 0 {
		return nil
	}
	read := s.unread[0]
	s.unread = s.unread[1:]
	if read.Kind == store.InputEdit {
		return s.logEdit(ctx, read.Message.V)
	}
	return s.Journal.Append(ctx, journal.MessageEvent(read.Message.V))
}

// ReturnUnread leaves the steers that the agent has not come to, and any later ones, for the next turn.
func (s *Steering) ReturnUnread(ctx context.Context) error {
	for len(s.unread) > 0 {
		s.closed = true
		if err := s.giveBack(ctx, s.unread[0]); err != nil {
			return err
		}
		s.unread = s.unread[1:]
	}
	return nil
}

// MarkAllRead is for a prompt that tells the agent of the steers that it has not come to. It returns their messages.
func (s *Steering) MarkAllRead(ctx context.Context) (read []chat.Inbound, _ error) {
	for len(s.unread) > 0 {
		read = append(read, s.unread[0].Message.V)
		if err := s.MarkRead(ctx); err != nil {
			return nil, err
		}
	}
	return read, nil
}

// End belongs in the transaction that ends the turn. Steers that the agent never had wait for the next turn.
func (s *Steering) End(ctx context.Context, tx store.Owned) error {
	for _, input := range s.unread {
		if err := tx.SetInput(ctx, input.ID, store.InputWaiting, ""); err != nil {
			return err
		}
	}
	return nil
}
