package deliver

import (
	"context"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	sayDeleted = "The question was deleted."
	// stopsWithin is how long after a deletion its turn may still add something. What is owed later, such as news of a
	// pull request, is no answer to the question.
	stopsWithin = time.Minute
)

// answersQuestion holds the kinds of delivery that are not wanted once their question has been deleted.
var answersQuestion = []store.DeliveryKind{
	store.DeliverAnswer, store.DeliverNotice, store.DeliverAsk, store.DeliverFile, store.DeliverClosing,
}

// questionDeleted reports whether the message that d answers is deleted, and its turn, if it had one, has no other.
func questionDeleted(ctx context.Context, s *store.Store, d store.Delivery) (bool, error) {
	if !slices.Contains(answersQuestion, d.Kind) {
		return false, nil
	}
	m := d.Message.V
	input, err := s.MessageInput(ctx, d.App, m.Thread.Channel, m.ID)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil || !input.IsDeleted() {
		return false, err
	}
	if input.TurnID == "" {
		return true, nil
	}
	turn, err := s.GetTurn(ctx, input.TurnID)
	if err != nil || turn.Ending != "" && d.CreatedAt.After(turn.EndedAt.Add(stopsWithin)) {
		return false, err
	}
	stands, err := s.HasStandingMessage(ctx, input.TurnID)
	return !stands, err
}

// wanted is what the source wants, unless the question has been deleted. Each message that is on screen then shrinks
// to one line, which stays where the surface cannot remove it.
func (w *writer) wanted(ctx context.Context, src source) (screen, error) {
	want, err := src.wanted(ctx)
	if err == nil && !w.takesBack {
		w.takesBack, err = questionDeleted(ctx, w.store, w.delivery)
	}
	if err != nil || !w.takesBack {
		return want, err
	}
	if len(w.parts) == 0 {
		w.stream = stream{}
	}
	return screen{final: true, filler: chat.View{Label: w.label, Remark: sayDeleted}}, nil
}

// removeParts takes a deleted question's answer off the screen, with a post whose response was lost.
func (w *writer) removeParts(ctx context.Context) error {
	deleter, deletes := w.app.Surface.(surface.Deleter)
	if !w.takesBack || !deletes {
		return nil
	}
	if finder, finds := w.app.Surface.(surface.Finder); finds && w.guard.MayHaveLanded {
		if id, _ := finder.Find(ctx, w.to, w.key(len(w.parts)), w.guard.Since); id != "" {
			w.parts = append(w.parts, part{id: id})
		}
	}
	for _, p := range w.parts {
		remove := func() error { return deleter.Delete(ctx, w.to, p.id) }
		err := surface.Repeat(ctx, (*surface.Error).Temporary, remove)
		if err != nil && surface.Classify(err).Fault != surface.Gone {
			w.log.Warn("cannot remove the answer to a deleted question", "err", err)
		}
	}
	return ctx.Err()
}
