package ops

import (
	"context"
	"errors"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface/room"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worktree"
)

// forkedConversation is a conversation's copy in a fork.
type forkedConversation struct {
	original, id chat.ConversationID
	// lastTurn is the first event of the copy's last turn.
	lastTurn int64
	// snapshot has no Ref if none is kept from that turn or before.
	snapshot store.Snapshot
}

// ForkRequest asks for a copy of a room up to a post.
type ForkRequest struct {
	Room, Post string
	// Name may be left out.
	Name string
	// WithoutFiles accepts a fork in which an agent lacks its files.
	WithoutFiles bool
}

// ForkPlan is what a fork would be.
type ForkPlan struct {
	// Name is the one that it gets unless it is given another.
	Name string
	// Bare has the handles of the agents whose files are no longer kept from that far back.
	Bare []string

	from   Room
	until  store.Time
	copies []forkedConversation
}

// Warning says what the fork would lack, or is "".
func (p ForkPlan) Warning() string {
	if len(p.Bare) == 0 {
		return ""
	}
	return "files are kept for the last two turns only, so in a fork from this post " + strings.Join(p.Bare, " and ") +
		" will remember what was said, but have none of the files that were made here"
}

const notForked = "nothing was forked"

// PlanFork says what a fork from a post would be, or why there can be none.
func (s *Service) PlanFork(ctx context.Context, by Caller, id, post string) (ForkPlan, error) {
	from, err := s.Rooms.open(ctx, by, id)
	if err != nil {
		return ForkPlan{}, err
	}
	last, err := s.Rooms.RoomPost(ctx, by, from, post)
	if err != nil {
		return ForkPlan{}, err
	}
	conversations, err := s.Rooms.Present(ctx, from, room.MainLine)
	if err != nil {
		return ForkPlan{}, err
	}
	plan := ForkPlan{from: from, until: last.CreatedAt}
	for _, c := range conversations {
		if err := s.planCopy(ctx, &plan, c); err != nil {
			return ForkPlan{}, explainTree(err, notForked)
		}
	}
	plan.Name, err = offshootName(ctx, s.Store.Queries, from.Room, "fork")
	return plan, err
}

// planCopy adds a conversation to a plan, as it was at the plan's post.
func (s *Service) planCopy(ctx context.Context, plan *ForkPlan, c store.Conversation) error {
	turns, err := s.Store.TurnsUntil(ctx, c.ID, plan.until)
	if err != nil || len(turns) == 0 {
		return err
	}
	handle := s.Agents.Get().Handle(c.Agent)
	if turns[0].Ending == "" {
		return refuse(Conflict, "%s is still answering; fork once it has finished, or from an earlier post", handle)
	}
	forked := forkedConversation{original: c.ID, id: store.NewConversationID(), lastTurn: turns[0].FirstSeq}
	forked.snapshot, err = s.Trees.Await(ctx, c.ID, forked.lastTurn)
	if err != nil {
		return err
	}
	plan.copies = append(plan.copies, forked)
	kept, err := s.Store.ListSnapshots(ctx, c.ID)
	if forked.snapshot.Ref == "" && len(kept) > 0 {
		plan.Bare = append(plan.Bare, handle)
	}
	return err
}

// Fork copies a room's posts, and the memory and files of the agents in its main line, up to a post.
func (s *Service) Fork(ctx context.Context, by Caller, req ForkRequest) (store.Room, error) {
	plan, err := s.PlanFork(ctx, by, req.Room, req.Post)
	if err != nil {
		return store.Room{}, err
	}
	if plan.Warning() != "" && !req.WithoutFiles {
		return store.Room{}, refuse(Conflict, "%s, since %s; ask again to fork without them", notForked, plan.Warning())
	}
	fork := offshoot(by, plan.from, plan.from.Kind)
	fork.Name = tidyName(req.Name)
	if fork.Name != "" {
		if err := checkSettings(fork); err != nil {
			return store.Room{}, err
		}
	}
	fork, err = s.makeFork(ctx, by, plan, fork)
	if err != nil {
		s.abandonTrees(ctx, plan.copies)
		return store.Room{}, explainTree(err, notForked)
	}
	return fork, nil
}

func (s *Service) makeFork(ctx context.Context, by Caller, plan ForkPlan, r store.Room) (fork store.Room, _ error) {
	for _, c := range plan.copies {
		if c.snapshot.Ref == "" {
			continue
		}
		if err := s.Trees.Copy(ctx, c.snapshot, c.id); err != nil {
			return fork, err
		}
	}
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		fork, err = s.Rooms.makeOffshoot(ctx, tx, plan.from, r, "fork")
		if err != nil {
			return err
		}
		if err := forkPosts(ctx, tx, fork, plan.until); err != nil {
			return err
		}
		for _, c := range plan.copies {
			if err := forkConversation(ctx, tx, fork, plan.until, c); err != nil {
				return err
			}
		}
		return s.Rooms.announce(ctx, tx, by, fork, "forked this room")
	})
	return fork, err
}

func (s *Service) abandonTrees(ctx context.Context, copies []forkedConversation) {
	for _, c := range copies {
		_ = s.Trees.Abandon(context.WithoutCancel(ctx), c.id) // the fork's own failure is the one to tell
	}
}

func forkPosts(ctx context.Context, tx *store.Tx, fork store.Room, until store.Time) error {
	suffix := store.ForkSuffix(fork.ID)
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
	suffix := store.ForkSuffix(fork.ID)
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
	case errors.Is(err, snapshot.ErrNotSaved):
		return refuse(Conflict, "%s, since %v; its save is slow or has failed, so try again later", outcome, err)
	case errors.Is(err, snapshot.ErrNeverSaved):
		return refuse(Conflict, "%s, since %v; that works again from a later turn", outcome, err)
	case errors.Is(err, snapshot.ErrSwept):
		return refuse(Conflict, "%s, since %v", outcome, snapshot.ErrSwept)
	case errors.Is(err, snapshot.ErrDamaged):
		return refuse(Conflict, "%s, since the saved working tree is damaged", outcome)
	case errors.Is(err, snapshot.ErrNoRoom):
		return refuse(Unavailable, "%s, since the server's disk has too little room for the working tree", outcome)
	}
	return err
}
