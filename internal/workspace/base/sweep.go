package base

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"parley/internal/store"
)

// unknownFor is how long a base's group that has no row stays. The database may be the wrong one, or an old one.
const unknownFor = 7 * 24 * time.Hour

// Sweep erases the stored bases that nothing needs, and what the drafts of dead nodes have uploaded.
func (s *Store) Sweep(ctx context.Context) error {
	if err := s.findUnknown(ctx); err != nil {
		return err
	}
	// The nodes are read last, so that a draft's node is among them unless it has died.
	rows, err := s.Store.ListBases(ctx)
	if err != nil {
		return err
	}
	nodes, err := s.Store.ListNodes(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, row := range rows {
		alive := slices.ContainsFunc(nodes, func(n store.Node) bool { return n.ID == row.Node })
		if s.isDue(row, alive) {
			errs = append(errs, s.sweep(ctx, row))
		}
	}
	return errors.Join(errs...)
}

// isDue reports whether a base is to go unless a conversation refers to it.
func (s *Store) isDue(row store.Base, nodeAlive bool) bool {
	switch row.State {
	case store.BaseDraft:
		if row.Node == s.Node {
			return !s.isHeld(ID(row.ID))
		}
		return !nodeAlive
	case store.BaseRetired, store.BaseUnknown:
		return !time.Now().Before(row.SweepAt.Time)
	default:
		return row.State == store.BaseSwept
	}
}

// sweep erases a base, unless its state has changed or a conversation refers to it.
func (s *Store) sweep(ctx context.Context, row store.Base) error {
	// Most retired bases are still needed, which takes no commit to see.
	references, err := s.Store.CountBaseReferences(ctx, row.ID)
	if err != nil || references > 0 {
		return err
	}
	var marked int64
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		// The lock waits for a reference that is being added, so that the next statement sees it.
		if _, err := tx.LockStoredBase(ctx, row.ID); err != nil {
			return err
		}
		marked, err = tx.MarkBaseSwept(ctx, row.ID, row.State)
		return err
	})
	if err != nil || marked == 0 {
		return err
	}
	if err := s.blobStores.Erase(ctx, ID(row.ID).Group()); err != nil {
		return err
	}
	// No sandbox has been on a draft.
	if s.DeleteImages != nil && row.State != store.BaseDraft {
		if err := s.DeleteImages(ctx, row.ID); err != nil {
			return err
		}
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.DeleteSweptBase(ctx, row.ID) })
}

// findUnknown gives a row to each base's group that has none.
func (s *Store) findUnknown(ctx context.Context) error {
	for _, blobs := range s.blobStores {
		groups, err := blobs.Groups(ctx)
		if err != nil {
			return err
		}
		for _, group := range groups {
			id, isBase := strings.CutPrefix(group, groupPrefix)
			if !isBase || !idPattern.MatchString(id) {
				continue
			}
			if _, err := s.Store.GetBase(ctx, id); !store.NotFound(err) {
				continue
			}
			// The group may have been swept a moment ago, or hold only files of the blob store's owner.
			listed, err := blobs.List(ctx, group)
			if err != nil {
				return err
			}
			if len(listed.Objects()) == 0 {
				continue
			}
			if err := s.noteUnknown(ctx, ID(id)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) noteUnknown(ctx context.Context, id ID) error {
	eraseAt := time.Now().Add(unknownFor)
	s.Log.Warn("the snapshot store has a base that the database does not know", "folder", id.Group(), "erase_at", eraseAt)
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddBase(ctx, store.AddBaseParams{
			ID: string(id), State: store.BaseUnknown, CreatedAt: store.Now(), SweepAt: store.At(eraseAt),
		})
	})
}
