package base

import (
	"context"
	"errors"
	"slices"
	"time"

	"parley/internal/lib/metrics"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// check is what reading a base has shown.
type check struct {
	dueAt  store.Time
	damage string
	// at is how far a check that is under way has come.
	at snapshot.Position
}

func soundCheck() check { return check{dueAt: store.At(time.Now().Add(snapshot.CheckEvery))} }

func damagedCheck(cause error) check {
	return check{dueAt: store.At(time.Now().Add(snapshot.CheckAgain)), damage: cause.Error()}
}

// noteCheck stores what was found, and reports false if the base has been mended or swept since it was read.
func (s *Store) noteCheck(ctx context.Context, b stored, found check) (noted bool, _ error) {
	var rows int64
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		rows, err = tx.SetBaseCheck(ctx, store.SetBaseCheckParams{
			ID: b.ID, Ref: b.Ref, CheckAt: found.dueAt, Damage: found.damage,
			Object: found.at.Object, ObjectRead: found.at.Size, ObjectCrc: int64(found.at.CRC),
		})
		return err
	})
	if err == nil && rows > 0 && found.damage != "" && b.Damage == "" {
		s.Log.Error("a stored base is damaged; unless a server mends it, put its objects back from a backup",
			"base", b.id, "err", found.damage)
	}
	return rows > 0, err
}

// byCheckTime lists the stored bases, with the one whose check is due first at the start.
func (s *Store) byCheckTime(ctx context.Context) ([]store.Base, error) {
	rows, err := s.Store.ListBases(ctx)
	rows = slices.DeleteFunc(rows, func(row store.Base) bool { return !row.Stored() })
	slices.SortStableFunc(rows, func(a, b store.Base) int { return a.CheckAt.Compare(b.CheckAt.Time) })
	return rows, err
}

// Scrub reads some of the stored bases, and marks those that are damaged for Tidy to mend. Each run goes on where the
// last one stopped.
func (s *Store) Scrub(ctx context.Context) error {
	reading, cancel := context.WithTimeout(ctx, snapshot.ScrubFor)
	defer cancel()
	rows, err := s.byCheckTime(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if reading.Err() != nil || row.CheckAt.After(time.Now()) {
			break
		}
		progress := snapshot.Progress{Size: row.ObjectRead, CRC: uint32(row.ObjectCrc)}
		from := snapshot.Position{Object: row.Object, Progress: progress}
		found, err := s.check(reading, row, from)
		if err != nil && (reading.Err() == nil || found.at == from) {
			// Others go first, so that a base which cannot be read does not delay them.
			found.dueAt = store.At(time.Now().Add(snapshot.CheckAgain))
		}
		if err != nil && reading.Err() == nil {
			s.Log.Error("cannot check a stored base", "base", row.ID, "err", err)
		}
		if _, err := s.noteCheck(ctx, stored{Base: row, id: ID(row.ID)}, found); err != nil {
			return err
		}
	}
	return nil
}

// check goes on with a base's check. With an error, the result says how far it came.
func (s *Store) check(ctx context.Context, row store.Base, at snapshot.Position) (check, error) {
	ref, err := snapshot.ParseRef(row.Ref)
	if err == nil {
		err = snapshot.VerifyAll(ctx, s.blobStores, ID(row.ID).Group(), ref.Objects(), &at)
	}
	switch {
	case errors.Is(err, snapshot.ErrDamaged):
		return damagedCheck(err), nil
	case err != nil:
		return check{dueAt: row.CheckAt, damage: row.Damage, at: at}, err
	}
	return soundCheck(), nil
}

// countDamaged brings this node's metric up to date with what any node has found.
func (s *Store) countDamaged(ctx context.Context) error {
	rows, err := s.byCheckTime(ctx)
	if err != nil {
		return err
	}
	damaged := slices.DeleteFunc(rows, func(row store.Base) bool { return row.Damage == "" })
	metrics.DamagedBases.Set(float64(len(damaged)))
	return nil
}

// Damage is what is wrong with a stored base.
type Damage struct {
	Base  ID
	Cause string
	// Conversations is how many refer to the base.
	Conversations int64
}

// Survey lists the damaged bases: what has been found before, and what can be read in the given time. It changes
// nothing.
func (s *Store) Survey(ctx context.Context, readFor time.Duration) ([]Damage, error) {
	rows, err := s.byCheckTime(ctx)
	if err != nil {
		return nil, err
	}
	reading, cancel := context.WithTimeout(ctx, readFor)
	defer cancel()
	var damaged []Damage
	for _, row := range rows {
		found, err := s.check(reading, row, snapshot.Position{})
		if err != nil && reading.Err() == nil {
			return nil, err
		}
		if found.damage == "" {
			continue
		}
		// A base that has been mended or swept meanwhile has lost the objects that were looked for.
		if now, err := s.Store.GetBase(ctx, row.ID); err != nil || !now.Stored() || now.Ref != row.Ref {
			continue
		}
		references, err := s.Store.CountBaseReferences(ctx, row.ID)
		if err != nil {
			return nil, err
		}
		damaged = append(damaged, Damage{Base: ID(row.ID), Cause: found.damage, Conversations: references})
	}
	return damaged, nil
}
