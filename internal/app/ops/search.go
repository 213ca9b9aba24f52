package ops

import (
	"cmp"
	"context"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Hit is a post or a turn that has every word of a search.
type Hit struct {
	store.Passage
	// Seq is where a turn begins.
	Seq int64
	// Where names a post's room, or a turn's agent and place.
	Where string
}

// Search finds the newest hits among all that the caller can read, less private conversations on other surfaces.
func (s *Service) Search(ctx context.Context, by Caller, query string) (hits []Hit, _ error) {
	if err := by.may(Read); err != nil {
		return nil, err
	}
	found, err := s.Store.Search(ctx, store.Terms(query), by.Account(), 30)
	for _, p := range found {
		hit := Hit{Passage: p}
		if p.Room != "" {
			r, _ := s.Store.GetRoom(ctx, p.Room) // a hit can do without its label
			hit.Where = r.Name
		} else {
			c, _ := s.Store.GetConversation(ctx, p.Conversation)
			t, _ := s.Store.GetTurn(ctx, chat.TurnID(p.ID))
			hit.Seq = t.FirstSeq
			hit.Where = s.Agents.Get().Handle(c.Agent) + " in " + cmp.Or(c.Place, string(c.Surface))
		}
		hits = append(hits, hit)
	}
	return hits, err
}

// Index makes the turns that have ended searchable. Those in rooms are found by their posts.
func (s *Service) Index(ctx context.Context) error {
	for ctx.Err() == nil {
		turns, err := s.Store.UnindexedTurns(ctx)
		if err != nil || len(turns) == 0 {
			return err
		}
		passages := make([]store.Passage, len(turns))
		for i, t := range turns {
			passages[i] = store.Passage{ID: string(t.ID), Conversation: t.ConversationID, At: t.StartedAt}
			if t.Private || t.Surface == chat.Rooms {
				continue
			}
			sum, err := s.Store.Summary(ctx, t.ConversationID, t.ID, t.FirstSeq)
			if err != nil {
				return err
			}
			for _, m := range sum.Messages {
				passages[i].Text += m.Text + "\n"
			}
			passages[i].Text += sum.Text()
		}
		if err := s.indexTurns(ctx, passages); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) indexTurns(ctx context.Context, passages []store.Passage) error {
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, p := range passages {
			marked, err := tx.SetSearchable(ctx, chat.TurnID(p.ID))
			if err != nil {
				return err
			}
			if marked == 0 {
				// The turn has been erased or indexed since it was read.
				continue
			}
			if err := tx.Index(ctx, p); err != nil {
				return err
			}
		}
		return nil
	})
}
