package worktree

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// A stray is a group of objects that belongs to no conversation.

const (
	// copyFor is how long a fork may take to copy its objects.
	copyFor = time.Hour
	// unknownFor is how long a stray of unknown origin stays. The database may be the wrong one, or an old one.
	unknownFor = 7 * 24 * time.Hour
)

// conversationGroup tells conversations' groups from the others on a shelf.
var conversationGroup = regexp.MustCompile(`^[a-z2-7]{12}$`)

// SweepStrays erases the strays whose time is up, and notes new ones.
func (k *Manager) SweepStrays(ctx context.Context) error {
	if err := k.findStrays(ctx); err != nil {
		return err
	}
	_, err := k.eraseStrays(ctx, func(store.Stray) (bool, error) { return false, nil })
	return err
}

// EraseCopies erases the strays that were copied from a conversation, which had the given refs. It returns the strays
// of unknown origin that are left.
func (k *Manager) EraseCopies(ctx context.Context, id chat.ConversationID, refs []string) ([]store.Stray, error) {
	if err := k.findStrays(ctx); err != nil {
		return nil, err
	}
	left, err := k.eraseStrays(ctx, func(s store.Stray) (bool, error) {
		if s.Original != "" {
			return s.Original == string(id), nil
		}
		// Objects' names are random, so only a copy has one of the same.
		held, err := k.objectsOf(ctx, s.ConversationID)
		for _, text := range refs {
			ref, _ := refOf(text)
			for _, o := range ref.Objects() {
				if slices.Contains(held, o.Name) {
					return true, nil
				}
			}
		}
		return false, err
	})
	return slices.DeleteFunc(left, func(s store.Stray) bool { return s.Original != "" }), err
}

func (k *Manager) objectsOf(ctx context.Context, id chat.ConversationID) (names []string, _ error) {
	for _, shelf := range k.shelves {
		held, err := shelf.List(ctx, string(id))
		if err != nil {
			return nil, err
		}
		names = append(names, held.Objects()...)
	}
	return names, nil
}

func (k *Manager) findStrays(ctx context.Context) error {
	unknown := map[chat.ConversationID]bool{}
	for _, shelf := range k.shelves {
		groups, err := shelf.Groups(ctx)
		if err != nil {
			return err
		}
		for _, group := range groups {
			if conversationGroup.MatchString(group) {
				unknown[chat.ConversationID(group)] = true
			}
		}
	}
	// A fork's group is a stray until it is a conversation's, so they are read in that order.
	strays, err := k.Store.ListStrays(ctx)
	if err != nil {
		return err
	}
	for _, s := range strays {
		delete(unknown, s.ConversationID)
	}
	known, err := k.Store.ConversationIDs(ctx)
	if err != nil {
		return err
	}
	for _, id := range known {
		delete(unknown, id)
	}
	for id := range unknown {
		if err := k.noteUnknown(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (k *Manager) noteUnknown(ctx context.Context, id chat.ConversationID) error {
	// The group may be that of a conversation that was erased a moment ago, or a folder of the store's owner.
	held, err := k.objectsOf(ctx, id)
	if err != nil || len(held) == 0 {
		return err
	}
	eraseAt := time.Now().Add(unknownFor)
	k.Log.Warn("the snapshot store has a folder that belongs to no conversation", "folder", id, "erase_at", eraseAt)
	return k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddStray(ctx, id, "", store.At(eraseAt))
	})
}

// eraseStrays erases those whose time is up, and the unwanted ones. It returns the rest.
func (k *Manager) eraseStrays(ctx context.Context, unwanted func(store.Stray) (bool, error)) ([]store.Stray, error) {
	var left []store.Stray
	all, err := k.Store.ListStrays(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		erase, err := unwanted(s)
		if err != nil {
			return nil, err
		}
		if !erase && time.Now().Before(s.EraseAt.Time) {
			left = append(left, s)
		} else if err := k.Abandon(ctx, s.ConversationID); err != nil {
			return nil, err
		}
	}
	return left, nil
}

// Abandon erases a stray, unless its conversation has come to be.
func (k *Manager) Abandon(ctx context.Context, id chat.ConversationID) error {
	// After this commit, a fork that is still under way cannot adopt the group.
	err := k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.ExpireStray(ctx, id) })
	if err != nil {
		return err
	}
	_, err = k.Store.GetConversation(ctx, id)
	if store.NotFound(err) {
		err = k.eraseGroup(ctx, id)
	}
	if err != nil {
		return err
	}
	return k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteStray(ctx, id) })
}

func (k *Manager) eraseGroup(ctx context.Context, id chat.ConversationID) error {
	var errs []error
	for _, shelf := range k.shelves {
		held, err := shelf.List(ctx, string(id))
		if err == nil {
			err = shelf.Delete(ctx, string(id), held.Objects()...)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
