package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// SearchQuery has the words to find, and filters that may each be left out.
type SearchQuery struct {
	Words string
	// From names a person or an agent.
	From string
	// In is a room's id, or InElsewhere.
	In string
	// Days is how far back to look.
	Days int64
	// Before is the Next of the page before.
	Before int64
}

const (
	// InElsewhere stands for all the conversations outside the rooms.
	InElsewhere = "elsewhere"
	// HitsPerPage is how many hits Search gives.
	HitsPerPage = 30
)

// Found is a page of hits.
type Found struct {
	Hits []Hit
	// Next is 0 on the last page.
	Next int64
}

// Hit is a post or a turn that has every word of a search.
type Hit struct {
	store.Passage
	// Seq is where a turn begins.
	Seq int64
	// Author wrote the post, or began the turn.
	Author string
	// Where names a post's room, or a turn's agent and place.
	Where string
}

// Search finds the newest hits among all that the caller can read, less private conversations on other surfaces.
func (s *Service) Search(ctx context.Context, by Caller, q SearchQuery) (found Found, _ error) {
	if err := by.may(resource.Read); err != nil {
		return found, err
	}
	params := store.SearchParams{
		Terms: store.Terms(q.Words), Account: by.Account(), Limit: HitsPerPage + 1, Before: q.Before, From: s.author(q.From),
	}
	if q.In == InElsewhere {
		params.Elsewhere = true
	} else {
		params.Room = q.In
	}
	if q.Days > 0 {
		params.Since = store.At(time.Now().AddDate(0, 0, -int(q.Days)))
	}
	passages, err := s.Store.Search(ctx, params)
	if len(passages) > HitsPerPage {
		passages = passages[:HitsPerPage]
		found.Next = passages[HitsPerPage-1].Number
	}
	for _, p := range passages {
		found.Hits = append(found.Hits, s.hit(ctx, p))
	}
	return found, err
}

// author takes a name as an agent's handle first, as a mention does.
func (s *Service) author(name string) store.Author {
	name = chat.Clip(strings.TrimPrefix(singleLine(name), "@"), 200)
	if a, ok := s.Agents.Get().Named(strings.ToLower(name)); ok {
		return store.Author{Name: name, Person: room.Self(a.ID).Self, Agent: a.ID}
	}
	return store.Author{Name: name, Person: account.Account{Name: name}.Person().ID}
}

// hit labels a passage. It can do without a label that cannot be read.
func (s *Service) hit(ctx context.Context, p store.Passage) Hit {
	if p.Room != "" {
		r, _ := s.Store.GetRoom(ctx, p.Room)
		post, _ := s.Store.GetRoomPost(ctx, p.Room, chat.MessageID(p.ID))
		return Hit{Passage: p, Author: s.Hub.Person(post.Person).Name, Where: r.Name}
	}
	c, _ := s.Store.GetConversation(ctx, p.Conversation)
	t, _ := s.Store.GetTurn(ctx, chat.TurnID(p.ID))
	where := s.Agents.Get().Handle(c.Agent) + " in " + cmp.Or(c.Place, string(c.Surface))
	return Hit{Passage: p, Seq: t.FirstSeq, Author: t.Speaker.V.Shown(), Where: where}
}

// Index makes titles, and the turns that have ended, searchable. Those in rooms are found by their posts.
func (s *Service) Index(ctx context.Context) error {
	if err := s.indexPosts(ctx); err != nil {
		return err
	}
	if err := s.storeTitles(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		turns, err := s.Store.UnindexedTurns(ctx)
		if err != nil || len(turns) == 0 {
			return err
		}
		passages := make([]store.Passage, len(turns))
		for i, t := range turns {
			if passages[i], err = s.passageOf(ctx, t); err != nil {
				return err
			}
		}
		if err := s.indexTurns(ctx, passages); err != nil {
			return err
		}
	}
	return nil
}

// passageOf has a turn's messages as they now read, its answer, and the names of the files of both.
func (s *Service) passageOf(ctx context.Context, t store.UnindexedTurnsRow) (store.Passage, error) {
	p := store.Passage{ID: string(t.ID), Conversation: t.ConversationID, At: t.StartedAt}
	if t.Private || t.Surface == chat.Rooms {
		return p, nil
	}
	sum, err := s.Store.Summary(ctx, t.ConversationID, t.ID, t.FirstSeq)
	if err != nil {
		return p, err
	}
	inputs, err := s.Store.TurnInputs(ctx, t.ID)
	if err != nil {
		return p, err
	}
	for _, logged := range sum.Messages {
		i := slices.IndexFunc(inputs, func(in store.Input) bool { return in.Message.V.ID == logged.ID })
		// A held turn's log leaves out the text of an answer to its question.
		if i < 0 || sum.Held != nil && logged.Text == "" {
			p.Text += logged.Text + "\n"
			continue
		}
		m := inputs[i].Message.V
		if inputs[i].Edited || inputs[i].IsDeleted() {
			logged.Text = m.Text
		}
		p.Text += logged.Text + "\n"
		for _, f := range m.Files {
			p.Files = append(p.Files, s.Masker.MaskInput(f.Name))
		}
	}
	p.Text += sum.Text()
	for _, f := range sum.Files {
		p.Files = append(p.Files, f.Name)
	}
	return p, nil
}

// indexPosts indexes the posts that a migration has marked.
func (s *Service) indexPosts(ctx context.Context) error {
	for {
		ids, err := s.Store.UnindexedPosts(ctx)
		if err != nil || len(ids) == 0 {
			return err
		}
		err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			for _, id := range ids {
				p, err := tx.SetPostIndexed(ctx, id)
				if err != nil {
					return err
				}
				if err := room.Index(ctx, tx, p); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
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
