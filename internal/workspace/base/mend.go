package base

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// Secure returns nil if the blob store has all of a base's objects, and mends the base if it has not or is known to be
// damaged. It reads no object of a base that looks whole. It fails with snapshot.ErrDamaged if this node cannot
// mend the base.
func (s *Store) Secure(ctx context.Context, id ID) error {
	b, err := s.read(ctx, id)
	if err != nil {
		return err
	}
	whole, err := s.looksWhole(ctx, b)
	if err != nil || whole && b.Damage == "" {
		return err
	}
	return s.mend(ctx, id)
}

// looksWhole reports whether one blob store lists each of a base's objects with its size.
func (s *Store) looksWhole(ctx context.Context, b stored) (bool, error) {
	for _, blobs := range s.blobStores {
		listed, err := blobs.List(ctx, b.id.Group())
		if err != nil {
			return false, err
		}
		if !slices.ContainsFunc(b.ref.Objects(), func(o snapshot.Object) bool { return listed[o.Name] != o.Size }) {
			return true, nil
		}
	}
	return false, nil
}

// mend reads all of a stored base, and makes what is damaged anew from this node's unpacked copy.
func (s *Store) mend(ctx context.Context, id ID) error {
	h, release := s.hold(id)
	defer release()
	unlock, err := h.mending.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	b, err := s.read(ctx, id)
	if err != nil {
		return err
	}
	damage := s.blobStores.Verify(ctx, b.id.Group(), b.ref)
	if damage == nil {
		_, err := s.noteCheck(ctx, b, soundCheck())
		return err
	}
	if !errors.Is(damage, snapshot.ErrDamaged) {
		return damage
	}
	if _, err := s.noteCheck(ctx, b, damagedCheck(damage)); err != nil {
		return err
	}
	if !s.isUnpacked(id) {
		return damage
	}
	s.Log.Warn("a stored base is damaged, so it is made again from this server's copy", "base", id)
	return s.remake(ctx, b)
}

func (s *Store) remake(ctx context.Context, b stored) error {
	files := s.files(b.id, b.Folders.V, s.folder(b.id), s.blobStores[0])
	// The copy knows only the objects that it came from, which another node's mending may have replaced since.
	own := files.Captured()
	if own.Index.Name == "" {
		return fmt.Errorf("%w, and %w", snapshot.ErrDamaged, snapshot.ErrBaseChanged)
	}
	damaged, err := files.Damaged(ctx, own)
	if err != nil {
		return err
	}
	mended, err := files.Mend(ctx, own, damaged)
	if err != nil {
		return err
	}
	if _, err := files.Upload(ctx, mended); err != nil {
		return err
	}
	return s.replace(ctx, b, mended)
}

// replace points a base's row to its mended snapshot, and drops the objects that only the damaged one had.
func (s *Store) replace(ctx context.Context, b stored, mended snapshot.Ref) error {
	text, err := json.Marshal(mended)
	if err != nil {
		return err
	}
	var replaced int64
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		replaced, err = tx.ReplaceBaseRef(ctx, store.ReplaceBaseRefParams{
			ID: b.ID, Damaged: b.Ref, Mended: string(text), Size: mended.Size(),
		})
		return err
	})
	// If another node came first, this one's objects stay until the base is swept.
	if err != nil || replaced == 0 {
		return err
	}
	var unused []string
	for _, o := range b.ref.Objects() {
		if !slices.Contains(mended.Objects(), o) {
			unused = append(unused, o.Name)
		}
	}
	for _, blobs := range s.blobStores {
		if err := blobs.Delete(ctx, b.id.Group(), unused...); err != nil {
			s.Log.Warn("cannot drop a mended base's old objects; they go with the base", "base", b.id, "err", err)
		}
	}
	return nil
}
