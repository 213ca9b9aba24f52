package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/internal/surface/room"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worktree"
)

// offshoot is a room that begins with another's settings, and shares its readers.
func offshoot(by Caller, from Room, kind store.RoomKind, what string) store.Room {
	r := from.Room
	r.ID, r.Kind, r.Parent, r.Creator = room.NewID(), kind, from.ID, by.Account()
	r.Channel, r.Name = r.ID, fmt.Sprintf("%s %s %s", chat.Clip(from.Name, 40), what, r.ID[:4])
	return r
}

// announce says in a fork's or a huddle's parent what has become of it.
func (s *Service) announce(ctx context.Context, tx *store.Tx, by Caller, r store.Room, what string) error {
	_, _, err := s.Hub.Add(ctx, tx, store.RoomPost{
		RoomID:  r.Parent,
		Person:  by.Person.ID,
		Content: store.AsJSON(store.Said{Opens: r.ID, View: chat.View{Remark: what}}),
	})
	return err
}

// Huddle begins a live side conversation with a room's agents.
func (s *Service) Huddle(ctx context.Context, by Caller, id string) (r store.Room, err error) {
	from, err := s.open(ctx, by, id)
	if err != nil {
		return r, err
	}
	r = offshoot(by, from, store.Huddle, "huddle")
	r.ReplyMode = route.Auto
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		r, err = s.Hub.Make(ctx, tx, r)
		return cmp.Or(err, s.announce(ctx, tx, by, r, "began a huddle"))
	})
	return r, err
}

// heir is a conversation's copy in a fork.
type heir struct {
	original, id chat.ConversationID
	// lastTurn is where the last turn that it has begins. snapshot has no Ref if none is kept from then or before.
	lastTurn int64
	snapshot store.Snapshot
}

// Fork copies a room's posts, and the memory and files of the agents in its main line, up to a post.
func (s *Service) Fork(ctx context.Context, by Caller, id, post string) (r store.Room, err error) {
	from, err := s.open(ctx, by, id)
	if err != nil {
		return r, err
	}
	p, err := s.RoomPost(ctx, by, from, post)
	if err != nil {
		return r, err
	}
	heirs, err := s.heirs(ctx, from, p.CreatedAt)
	if r = offshoot(by, from, from.Kind, "fork"); err == nil {
		err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
			r, err = s.Hub.Make(ctx, tx, r)
			return cmp.Or(err, copyInto(ctx, tx, r, p.CreatedAt, heirs), s.announce(ctx, tx, by, r, "forked this room"))
		})
	}
	for _, h := range heirs {
		if err != nil {
			_ = s.Trees.Abandon(context.WithoutCancel(ctx), h.id) // the first failure is the one to tell
		}
	}
	return r, explainTree(err, "nothing was forked")
}

func copyInto(ctx context.Context, tx *store.Tx, r store.Room, until store.Time, heirs []heir) error {
	suffix := "." + r.ID
	err := tx.ForkPosts(ctx, store.ForkPostsParams{Suffix: suffix, Fork: r.ID, RoomID: r.Parent, Until: until})
	unsettled, listErr := tx.UnsettledPosts(ctx, r.ID)
	err = errors.Join(err, listErr, tx.ForkClaims(ctx, r.Parent, r.ID, suffix))
	for _, p := range unsettled {
		// What is still going on belongs to the original.
		p.Content.V.View.Live, p.Content.V.View.Buttons = false, nil
		err = errors.Join(err, tx.SetRoomPost(ctx, p.ID, p.Content, 0))
	}
	for _, h := range heirs {
		id := string(h.id)
		err = errors.Join(err, tx.ForkConversation(ctx, id, h.original, r.ID),
			tx.ForkTurns(ctx, store.ForkTurnsParams{Suffix: suffix, Copy: id, Original: h.original, LastTurn: h.lastTurn}),
			tx.ForkEvents(ctx, store.ForkEventsParams{
				Suffix:   suffix,
				Copy:     id,
				Original: h.original,
				LastTurn: h.lastTurn,
				Until:    until,
			}),
			tx.ForkInputs(ctx, store.ForkInputsParams{Suffix: suffix, Copy: id, Original: h.original, Until: until}), tx.ForkFreshStart(ctx, h.id))
		if from := h.snapshot; from.Ref != "" {
			err = errors.Join(err, worktree.Adopt(ctx, tx, from, h.id))
		}
	}
	return err
}

func (s *Service) heirs(ctx context.Context, from Room, until store.Time) (all []heir, _ error) {
	conversations, err := s.Present(ctx, from, room.MainLine)
	for _, c := range conversations {
		turns, err := s.Store.TurnsUntil(ctx, c.ID, until)
		if err != nil || len(turns) > 0 && turns[0].Ending == "" {
			return all, cmp.Or(err, refuse(Conflict, "%s is still answering; fork once it has finished, or from an earlier post", s.Agents.Get().Handle(c.Agent)))
		} else if len(turns) == 0 {
			continue
		}
		h := heir{original: c.ID, id: store.NewConversationID(), lastTurn: turns[0].FirstSeq}
		if h.snapshot, err = s.Trees.Await(ctx, c.ID, h.lastTurn); err == nil && h.snapshot.Ref != "" {
			err = s.Trees.Copy(ctx, h.snapshot, h.id)
		}
		if all = append(all, h); err != nil {
			return all, err
		}
	}
	return all, err
}

// explainTree turns a failure to read a working tree into a refusal, if it is one that the caller can be told.
func explainTree(err error, outcome string) error {
	switch {
	case errors.Is(err, worktree.ErrNotSaved):
		return refuse(Conflict, "%s, since %v; its save is slow or has failed, so try again later", outcome, err)
	case errors.Is(err, worktree.ErrNeverSaved):
		return refuse(Conflict, "%s, since %v; that works again from a later turn", outcome, err)
	case errors.Is(err, worktree.ErrSwept):
		return refuse(Conflict, "%s, since %v", outcome, worktree.ErrSwept)
	case errors.Is(err, snapshot.ErrDamaged):
		return refuse(Conflict, "%s, since the saved working tree is damaged", outcome)
	case errors.Is(err, snapshot.ErrNoRoom):
		return refuse(Unavailable, "%s, since the server's disk has too little room for the working tree", outcome)
	}
	return err
}

// Diff shows how a conversation's working tree, as its last turn left it, differs from where it began.
func (s *Service) Diff(ctx context.Context, by Caller, id chat.ConversationID) (diff string, _ error) {
	const outcome = "the changes cannot be shown"
	if _, err := s.readable(ctx, by, id); err != nil {
		return "", err
	}
	last, err := s.Trees.Await(ctx, id, math.MaxInt64)
	if err != nil || last.Ref == "" {
		return "", explainTree(err, outcome)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = s.Trees.Peek(ctx, last, func(dir string) (err error) {
		diff, err = s.Compare(ctx, dir)
		return err
	})
	return s.Inbox.Masker.MaskInput(diff), explainTree(err, outcome)
}
