package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parley/internal/app/archive"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/store"
)

// forgetFor bounds the wait for an erasure, which goes on regardless.
const forgetFor = 25 * time.Second

// Forget erases a conversation with its files, snapshots and attachments, and waits until that is done. It sweeps
// the leftovers that could hold a copy, and names the copies that it cannot erase.
func (s *Service) Forget(ctx context.Context, by Caller, id chat.ConversationID) (resource.Forgotten, error) {
	c, err := s.Access.conversation(ctx, by, resource.Operate, id)
	if err != nil {
		return resource.Forgotten{}, err
	}
	refs, err := s.Store.KeptRefs(ctx, id)
	if err != nil {
		return resource.Forgotten{}, err
	}
	forks, err := s.Store.ForksOf(ctx, id)
	if err != nil {
		return resource.Forgotten{}, err
	}
	schedules, err := s.Store.SchedulesSetIn(ctx, id)
	if err != nil {
		return resource.Forgotten{}, err
	}
	notes, err := s.Store.NotesWrittenIn(ctx, id)
	if err != nil {
		return resource.Forgotten{}, err
	}
	if err := s.eraseAndWait(ctx, by.Person, id); err != nil {
		return resource.Forgotten{}, err
	}
	gone := resource.Forgotten{ID: id, Copies: []string{}}
	if c.IsChild() {
		gone.Copies = append(gone.Copies, fmt.Sprintf("conversation %s, which is its parent and gave it its task", c.Parent))
	}
	for _, fork := range forks {
		gone.Copies = append(gone.Copies, fmt.Sprintf("conversation %s, which is a fork of it", fork))
	}
	for _, set := range schedules {
		gone.Copies = append(gone.Copies, fmt.Sprintf("the task of schedule %s, which was set in it", set))
	}
	for _, written := range notes {
		gone.Copies = append(gone.Copies, "note "+written+", which was written in it")
	}
	gone.Copies = append(gone.Copies, s.sweepStore(ctx, id, refs)...)
	gone.Copies = append(gone.Copies, s.sweepFolder(ctx, c)...)
	member := s.Member
	alive := slices.ContainsFunc(member.Peers(), func(n store.Node) bool { return n.ID == c.Node })
	if c.State != store.Asleep && c.Node != "" && c.Node != member.ID && !alive {
		gone.Copies = append(gone.Copies, "its working tree on node "+c.Node+", which erases that when it is back")
	}
	return gone, s.Store.Scrub(ctx)
}

// eraseAndWait also waits for the conversation's children, which are erased after it.
func (s *Service) eraseAndWait(ctx context.Context, by chat.Person, id chat.ConversationID) error {
	if err := s.erase(ctx, by, id); err != nil {
		return err
	}
	deadline := time.After(forgetFor)
	if err := s.awaitErased(ctx, id, deadline); err != nil {
		return err
	}
	children, err := s.Store.ChildIDs(ctx, id)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := s.awaitErased(ctx, child, deadline); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) awaitErased(ctx context.Context, id chat.ConversationID, deadline <-chan time.Time) error {
	changed, stop := s.Store.Watch(id)
	defer stop()
	for {
		_, err := s.Store.GetConversation(ctx, id)
		if store.NotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-deadline:
			return refuse(Unavailable,
				"the erasure is stored and goes on, but is not done yet; the server's log has any cause")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// sweepStore erases what cut-off forks have copied of a conversation, and describes what else could be a copy.
func (s *Service) sweepStore(ctx context.Context, id chat.ConversationID, refs []string) (left []string) {
	unknown, err := s.Trees.EraseCopies(ctx, id, refs)
	if err != nil {
		s.Trees.Log.Error("cannot sweep the snapshot store", "err", err)
		return []string{"the snapshot store, which could not be swept; the server's log has the cause"}
	}
	for _, stray := range unknown {
		left = append(left, fmt.Sprintf(
			"the folder %s in the snapshot store, which belongs to no conversation and is erased on %s",
			stray.ConversationID, stray.EraseAt.UTC().Format(time.DateOnly)))
	}
	return left
}

// sweepFolder erases what cut-off backups and migrations have left, and describes the copies that stay.
func (s *Service) sweepFolder(ctx context.Context, c store.Conversation) []string {
	place := archive.Place{Store: s.Store, Dir: s.Trees.Dir, Log: s.Trees.Log}
	node := s.Member.ID
	if err := place.Tend(ctx, node); err != nil {
		s.Trees.Log.Error("cannot sweep the data folder", "err", err)
	}
	left, err := place.Holding(ctx, node, c.CreatedAt.Time)
	if err != nil {
		s.Trees.Log.Error("cannot list the backups", "err", err)
		return []string{"the backups, which could not be listed; the server's log has the cause"}
	}
	return left
}

func (s *Service) erase(ctx context.Context, by chat.Person, id chat.ConversationID) error {
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return s.submit(ctx, tx, store.EraseRequest{}, message(by, id, "erase", ""))
	})
}

// ForgetIdle erases some of the conversations in which nothing has happened for the given time, unless that is 0.
func (s *Service) ForgetIdle(ctx context.Context, after time.Duration) error {
	if after == 0 {
		return nil
	}
	ids, err := s.Store.IdleConversations(ctx, store.At(time.Now().Add(-after)), 200)
	if err != nil {
		return err
	}
	var errs []error
	for _, id := range ids {
		errs = append(errs, s.erase(ctx, chat.Platform, id))
	}
	return errors.Join(errs...)
}
