package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"parley/internal/bell"
	"parley/internal/snapshot"
	"parley/internal/store"
)

// kept is how many snapshots a conversation has: the one to resume from, and the one that !undo returns to.
const kept = 2

// save is a snapshot on its way. Each step waits for the same step of the save before.
type save struct {
	captured, stored chan struct{}
	// err is set before stored is closed.
	err error
}

func noSave() *save {
	done := make(chan struct{})
	close(done)
	return &save{captured: done, stored: done}
}

// failure is nil while the save is under way.
func (s *save) failure() error {
	if !bell.Closed(s.stored) {
		return nil
	}
	return s.err
}

// Save begins a snapshot, unless the working copy was never opened, or is condemned and so is removed. The next Open waits for the capture.
func (t *Tree) Save() {
	if t.condemned {
		if err := t.discard(); err != nil {
			t.log.Error("cannot remove a working tree", "err", err)
		}
	} else if t.open {
		t.save(false)
	}
}

// save can mend a snapshot whose earlier parts are lost only while nothing changes the tree.
func (t *Tree) save(still bool) {
	before, s := t.last, &save{captured: make(chan struct{}), stored: make(chan struct{})}
	t.last = s
	t.running.Go(func() {
		defer close(s.stored)
		<-before.captured
		row, ref, err := t.capture(errors.Is(before.failure(), snapshot.ErrDamaged))
		close(s.captured)
		if <-before.stored; err == nil {
			err = t.keep(row, ref)
		}
		if s.err = err; err != nil && t.ctx.Err() == nil && (still || !errors.Is(err, snapshot.ErrDamaged)) {
			t.log.Error("cannot save a working tree, so it stays on this disk", "err", err)
		}
	})
}

func (t *Tree) capture(full bool) (row store.SetSnapshotParams, ref snapshot.Ref, err error) {
	select {
	case t.captures <- struct{}{}:
		defer func() { <-t.captures }()
	case <-t.ctx.Done():
		return row, ref, t.ctx.Err()
	}
	c, err := t.Store.GetConversation(t.ctx, t.id)
	turns, turnsErr := t.Store.EffectiveTurns(t.ctx, t.id, 1)
	files := t.at(t.dir, t.shelves[0])
	if err = errors.Join(err, turnsErr); err == nil && full {
		err = files.Reset()
	}
	if err != nil {
		return row, ref, err
	}
	if ref, err = files.Capture(t.ctx); err != nil {
		return row, ref, err
	}
	text, err := json.Marshal(ref)
	return store.SetSnapshotParams{ConversationID: t.id, Seq: seqOf(turns), Ref: string(text), Runtime: c.Runtime, Memory: c.Memory, ReadAt: c.ReadAt}, ref, err
}

// seqOf is the place of a snapshot that follows the first of these turns.
func seqOf(turns []store.Turn) int64 {
	if len(turns) == 0 {
		return 0
	}
	return turns[0].FirstSeq
}

// keep uploads a snapshot, points to it, and drops what is then too old.
func (t *Tree) keep(row store.SetSnapshotParams, ref snapshot.Ref) error {
	// Only what was there before the commit is dropped, since by then another owner may have added more.
	unused, err := t.at(t.dir, t.shelves[0]).Upload(t.ctx, ref)
	if err != nil {
		return err
	}
	var needed []string
	err = t.claim.Tend(t.ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.SetSnapshot(ctx, row); err != nil {
			return err
		}
		rows, err := tx.ListSnapshots(ctx, t.id)
		for ; err == nil && len(rows) > kept; rows = rows[:len(rows)-1] {
			err = tx.DeleteSnapshot(ctx, t.id, rows[len(rows)-1].Seq)
		}
		if err == nil {
			needed, err = tx.KeptRefs(ctx, t.id)
		}
		return err
	})
	if err != nil {
		return err
	}
	t.prune(unused, needed)
	return nil
}

// prune drops the objects that no needed ref has. unused lists those of the first shelf.
func (t *Tree) prune(unused snapshot.Listing, needed []string) {
	for i, shelf := range t.shelves {
		if i > 0 {
			unused, _ = shelf.List(t.ctx, string(t.id))
		}
		for _, text := range needed {
			ref, _ := refOf(text)
			for _, o := range ref.Objects() {
				delete(unused, o.Name)
			}
		}
		if err := t.drop(t.ctx, shelf, unused); err != nil {
			t.log.Warn("cannot drop an old snapshot; the next save will", "err", err)
		}
	}
}

func (t *Tree) drop(ctx context.Context, shelf snapshot.Shelf, objects snapshot.Listing) error {
	return shelf.Delete(ctx, string(t.id), slices.Collect(maps.Keys(objects))...)
}

func refOf(text string) (ref snapshot.Ref, err error) {
	if err := json.Unmarshal([]byte(text), &ref); err != nil {
		return ref, errors.Join(snapshot.ErrDamaged, err)
	}
	return ref, nil
}

// Unsaved is why the last save that has ended failed, if it did.
func (t *Tree) Unsaved() error {
	if err := t.last.failure(); !errors.Is(err, snapshot.ErrDamaged) {
		return err
	}
	return nil
}

// Settle begins the last save before sleep. Nothing may be running in the tree. Once the channel is closed, call Sleep.
func (t *Tree) Settle(ctx context.Context) (<-chan struct{}, error) {
	if !t.settled {
		if _, err := t.adopt(ctx); err != nil {
			return nil, err
		}
		t.settled = true
		t.Save()
	}
	return t.last.stored, nil
}

// Sleep removes the working copy if it is saved. It reports false if it needs to Settle again first.
func (t *Tree) Sleep(ctx context.Context) (done bool, err error) {
	if errors.Is(t.last.err, snapshot.ErrDamaged) && !t.mended {
		t.mended = true
		t.save(true)
		return false, nil
	}
	if t.open && t.last.err != nil {
		return true, t.claim.Tend(ctx, func(ctx context.Context, tx store.Owned) error { return tx.SetState(ctx, t.id, store.Unsaved) })
	}
	if err := t.discard(); err != nil {
		return true, err
	}
	return true, t.claim.Tend(ctx, func(ctx context.Context, tx store.Owned) error { return tx.SetAsleep(ctx, t.id) })
}
