package ops

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/internal/surface/room"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worktree"
)

// offshoot is a room that begins with another room's settings, and shares its readers.
func offshoot(by Caller, from Room, kind store.RoomKind, what string) store.Room {
	r := from.Room
	r.ID = room.NewID()
	r.Channel = r.ID
	r.Kind = kind
	r.Parent = from.ID
	r.Creator = by.Account()
	r.Name = fmt.Sprintf("%s %s %s", chat.Clip(from.Name, 40), what, r.ID[:4])
	return r
}

// makeOffshoot stores an offshoot, with its parent's default repositories.
func (s *Service) makeOffshoot(ctx context.Context, tx *store.Tx, r store.Room) (store.Room, error) {
	made, err := s.Hub.Make(ctx, tx, r)
	if err != nil {
		return made, err
	}
	return made, tx.CopyChannelRepos(ctx, made.ID, chat.Rooms, made.Parent)
}

// announce posts in the parent of a fork or a huddle that the new room has been made.
func (s *Service) announce(ctx context.Context, tx *store.Tx, by Caller, r store.Room, what string) error {
	said := store.Said{Opens: r.ID, View: chat.View{Remark: what}}
	_, _, err := s.Hub.Add(ctx, tx, store.RoomPost{RoomID: r.Parent, Person: by.Person.ID, Content: store.AsJSON(said)})
	return err
}

// Huddle begins a live side conversation with a room's agents.
func (s *Service) Huddle(ctx context.Context, by Caller, id string) (store.Room, error) {
	from, err := s.open(ctx, by, id)
	if err != nil {
		return store.Room{}, err
	}
	huddle := offshoot(by, from, store.Huddle, "huddle")
	huddle.ReplyMode = route.Auto
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		huddle, err = s.makeOffshoot(ctx, tx, huddle)
		if err != nil {
			return err
		}
		return s.announce(ctx, tx, by, huddle, "began a huddle")
	})
	return huddle, err
}

// forkedConversation is a conversation's copy in a fork.
type forkedConversation struct {
	original, id chat.ConversationID
	// lastTurn is the first event of the copy's last turn.
	lastTurn int64
	// snapshot has no Ref if none is kept from that turn or before.
	snapshot store.Snapshot
}

// Fork copies a room's posts, and the memory and files of the agents in its main line, up to a post.
func (s *Service) Fork(ctx context.Context, by Caller, id, post string) (store.Room, error) {
	const outcome = "nothing was forked"
	from, err := s.open(ctx, by, id)
	if err != nil {
		return store.Room{}, err
	}
	last, err := s.RoomPost(ctx, by, from, post)
	if err != nil {
		return store.Room{}, err
	}
	copies, err := s.copyTrees(ctx, from, last.CreatedAt)
	if err != nil {
		s.abandonTrees(ctx, copies)
		return store.Room{}, explainTree(err, outcome)
	}
	fork := offshoot(by, from, from.Kind, "fork")
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		fork, err = s.makeOffshoot(ctx, tx, fork)
		if err != nil {
			return err
		}
		if err := forkPosts(ctx, tx, fork, last.CreatedAt); err != nil {
			return err
		}
		for _, c := range copies {
			if err := forkConversation(ctx, tx, fork, last.CreatedAt, c); err != nil {
				return err
			}
		}
		return s.announce(ctx, tx, by, fork, "forked this room")
	})
	if err != nil {
		s.abandonTrees(ctx, copies)
		return store.Room{}, explainTree(err, outcome)
	}
	return fork, nil
}

// copyTrees copies the snapshots of the conversations in a room's main line, as they were at a post. After a failure,
// it returns the copies that were begun.
func (s *Service) copyTrees(ctx context.Context, from Room, until store.Time) ([]forkedConversation, error) {
	conversations, err := s.Present(ctx, from, room.MainLine)
	if err != nil {
		return nil, err
	}
	var copies []forkedConversation
	for _, c := range conversations {
		turns, err := s.Store.TurnsUntil(ctx, c.ID, until)
		if err != nil {
			return copies, err
		}
		if len(turns) == 0 {
			continue
		}
		if turns[0].Ending == "" {
			handle := s.Agents.Get().Handle(c.Agent)
			return copies, refuse(Conflict, "%s is still answering; fork once it has finished, or from an earlier post", handle)
		}
		forked := forkedConversation{original: c.ID, id: store.NewConversationID(), lastTurn: turns[0].FirstSeq}
		forked.snapshot, err = s.Trees.Await(ctx, c.ID, forked.lastTurn)
		if err != nil {
			return copies, err
		}
		copies = append(copies, forked)
		if forked.snapshot.Ref == "" {
			continue
		}
		if err := s.Trees.Copy(ctx, forked.snapshot, forked.id); err != nil {
			return copies, err
		}
	}
	return copies, nil
}

func (s *Service) abandonTrees(ctx context.Context, copies []forkedConversation) {
	for _, c := range copies {
		_ = s.Trees.Abandon(context.WithoutCancel(ctx), c.id) // the fork's own failure is the one to tell
	}
}

// forkSuffix makes the id of a row's copy from the id of the original.
func forkSuffix(fork store.Room) string { return "." + fork.ID }

func forkPosts(ctx context.Context, tx *store.Tx, fork store.Room, until store.Time) error {
	suffix := forkSuffix(fork)
	posts := store.ForkPostsParams{Suffix: suffix, Fork: fork.ID, RoomID: fork.Parent, Until: until}
	if err := tx.ForkPosts(ctx, posts); err != nil {
		return err
	}
	if err := tx.ForkClaims(ctx, fork.Parent, fork.ID, suffix); err != nil {
		return err
	}
	unsettled, err := tx.UnsettledPosts(ctx, fork.ID)
	if err != nil {
		return err
	}
	for _, p := range unsettled {
		// What is still going on belongs to the original.
		p.Content.V.View.Live = false
		p.Content.V.View.Buttons = nil
		if err := tx.SetRoomPost(ctx, p.ID, p.Content, 0); err != nil {
			return err
		}
	}
	return nil
}

func forkConversation(
	ctx context.Context, tx *store.Tx, fork store.Room, until store.Time, c forkedConversation,
) error {
	suffix := forkSuffix(fork)
	id := string(c.id)
	if err := tx.ForkConversation(ctx, id, c.original, fork.ID); err != nil {
		return err
	}
	turns := store.ForkTurnsParams{Suffix: suffix, Copy: id, Original: c.original, LastTurn: c.lastTurn}
	if err := tx.ForkTurns(ctx, turns); err != nil {
		return err
	}
	events := store.ForkEventsParams{Suffix: suffix, Copy: id, Original: c.original, LastTurn: c.lastTurn, Until: until}
	if err := tx.ForkEvents(ctx, events); err != nil {
		return err
	}
	inputs := store.ForkInputsParams{Suffix: suffix, Copy: id, Original: c.original, Until: until}
	if err := tx.ForkInputs(ctx, inputs); err != nil {
		return err
	}
	repos := store.ForkRepoChangesParams{Suffix: suffix, Copy: id, Original: c.original, Until: until}
	if err := tx.ForkRepoChanges(ctx, repos); err != nil {
		return err
	}
	if err := tx.ForkFreshStart(ctx, c.id); err != nil {
		return err
	}
	if c.snapshot.Ref == "" {
		return nil
	}
	changes := store.ForkChangesParams{Suffix: suffix, Copy: id, Original: c.original, LastTurn: c.lastTurn}
	if err := tx.ForkChanges(ctx, changes); err != nil {
		return err
	}
	return worktree.Adopt(ctx, tx, c.snapshot, c.id)
}

// explainTree turns a failure to read a working tree into a refusal, if the caller can be told its cause.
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
