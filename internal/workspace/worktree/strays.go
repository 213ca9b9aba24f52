package worktree

import (
	"context"
	"regexp"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// A stray is a group of objects that belongs to no conversation.

const (
	// copyFor is how long a fork may take to copy its objects.
	copyFor = time.Hour
	// unknownFor is how long a stray of unknown origin stays. The database may be the wrong one, or an old one.
	unknownFor = 7 * 24 * time.Hour
)

// conversationGroup tells conversations' groups from the others in a blob store.
var conversationGroup = regexp.MustCompile(`^[a-z2-7]{12}$`)

// SweepStrays erases the strays whose time is up, and notes new ones.
func (m *Manager) SweepStrays(ctx context.Context) error {
	if err := m.findStrays(ctx); err != nil {
		return err
	}
	_, err := m.eraseStrays(ctx, func(store.Stray) (bool, error) { return false, nil })
	return err
}

// EraseCopies erases the strays that were copied from a conversation, which had the given refs. It returns the strays
// of unknown origin that are left.
func (m *Manager) EraseCopies(ctx context.Context, id chat.ConversationID, refs []string) ([]store.Stray, error) {
	if err := m.findStrays(ctx); err != nil {
		return nil, err
	}
	left, err := m.eraseStrays(ctx, func(s store.Stray) (bool, error) {
		if s.Original != "" {
			return s.Original == string(id), nil
		}
		// Objects' names are random, so only a copy has an object of the same name.
		stored, err := m.objectsOf(ctx, s.ConversationID)
		for _, text := range refs {
			ref, _ := snapshot.ParseRef(text)
			for _, o := range ref.Objects() {
				if slices.Contains(stored, o.Name) {
					return true, nil
				}
			}
		}
		return false, err
	})
	return slices.DeleteFunc(left, func(s store.Stray) bool { return s.Original != "" }), err
}

func (m *Manager) objectsOf(ctx context.Context, id chat.ConversationID) (names []string, _ error) {
	for _, blobs := range m.blobStores {
		stored, err := blobs.List(ctx, string(id))
		if err != nil {
			return nil, err
		}
		names = append(names, stored.Objects()...)
	}
	return names, nil
}

func (m *Manager) findStrays(ctx context.Context) error {
	unknown := map[chat.ConversationID]bool{}
	for _, blobs := range m.blobStores {
		groups, err := blobs.Groups(ctx)
		if err != nil {
			return err
		}
		for _, group := range groups {
			if conversationGroup.MatchString(group) {
				unknown[chat.ConversationID(group)] = true
			}
		}
	}
	// A fork's group is a stray until it is a conversation's, so the strays are read first.
	strays, err := m.Store.ListStrays(ctx)
	if err != nil {
		return err
	}
	for _, s := range strays {
		delete(unknown, s.ConversationID)
	}
	known, err := m.Store.ConversationIDs(ctx)
	if err != nil {
		return err
	}
	for _, id := range known {
		delete(unknown, id)
	}
	for id := range unknown {
		if err := m.noteUnknown(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) noteUnknown(ctx context.Context, id chat.ConversationID) error {
	// The group may be that of a conversation that was erased a moment ago, or a folder of the store's owner.
	stored, err := m.objectsOf(ctx, id)
	if err != nil || len(stored) == 0 {
		return err
	}
	eraseAt := time.Now().Add(unknownFor)
	m.Log.Warn("the snapshot store has a folder that belongs to no conversation", "folder", id, "erase_at", eraseAt)
	return m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddStray(ctx, id, "", store.At(eraseAt))
	})
}

// eraseStrays erases the strays whose time is up, and the unwanted strays. It returns the rest.
func (m *Manager) eraseStrays(ctx context.Context, unwanted func(store.Stray) (bool, error)) ([]store.Stray, error) {
	var left []store.Stray
	all, err := m.Store.ListStrays(ctx)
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
			continue
		}
		if err := m.Abandon(ctx, s.ConversationID); err != nil {
			return nil, err
		}
	}
	return left, nil
}

// Abandon erases a stray, unless its conversation has come to be.
func (m *Manager) Abandon(ctx context.Context, id chat.ConversationID) error {
	// After this commit, a fork that is still under way cannot adopt the group.
	err := m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.ExpireStray(ctx, id) })
	if err != nil {
		return err
	}
	_, err = m.Store.GetConversation(ctx, id)
	if store.NotFound(err) {
		err = m.blobStores.Erase(ctx, string(id))
	}
	if err != nil {
		return err
	}
	return m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteStray(ctx, id) })
}
