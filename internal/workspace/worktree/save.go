package worktree

import (
	"context"
	"encoding/json"
	"errors"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// kept is how many snapshots a conversation has: the one to resume from, and the one that !undo returns to.
const kept = 2

// save is a snapshot on its way. Each step waits for the same step of the save before.
type save struct {
	captured, stored chan struct{}
	// row and err are set before stored is closed.
	row store.Snapshot
	err error
}

func noSave() *save {
	done := make(chan struct{})
	close(done)
	return &save{captured: done, stored: done}
}

// wait returns once the save has ended, however it did.
func (s *save) wait(ctx context.Context) error {
	select {
	case <-s.stored:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// failure is nil while the save is under way.
func (s *save) failure() error {
	if !async.IsClosed(s.stored) {
		return nil
	}
	return s.err
}

// Save begins a snapshot of a working copy that is open, and the next Open waits for the capture. After
// DiscardChanges, it removes the working copy instead.
func (t *Tree) Save() {
	t.cancelSleep()
	if t.changesDiscarded {
		if err := t.discard(); err != nil {
			t.log.Error("cannot remove a working tree", "err", err)
		}
		return
	}
	if t.open && !t.lost {
		t.save()
	}
}

// SaveAfter has the next save wait until done is closed.
func (t *Tree) SaveAfter(done <-chan struct{}) { t.settled = done }

func (t *Tree) save() {
	before, settled, remote := t.last, t.settled, t.remote
	s := &save{captured: make(chan struct{}), stored: make(chan struct{})}
	t.last = s
	t.running.Go(func() {
		defer close(s.stored)
		<-before.captured
		if settled != nil {
			<-settled
		}
		how := snapshot.Tree.Capture
		if errors.Is(before.failure(), ErrDamaged) {
			how = captureInFull
		}
		var ref snapshot.Ref
		err := panics.Catch(func() error { return t.fetch(remote) })
		if err == nil {
			s.row, ref, err = t.capture(t.ctx, how)
		}
		close(s.captured)
		<-before.stored
		if err == nil {
			err = panics.Catch(func() error { return t.keepAndMark(s.row, ref) })
		}
		s.err = err
		t.logUnsaved(err)
	})
}

func (t *Tree) logUnsaved(err error) {
	switch {
	case err == nil || t.ctx.Err() != nil:
	case errors.Is(err, ErrDamaged):
		// Damage is mended by the next save, or before sleep.
	case errors.Is(err, sandbox.ErrNotFetched):
		t.log.Error("cannot fetch a working tree's changes, which are lost if its sandbox ends first", "err", err)
	default:
		t.log.Error("cannot save a working tree, so it stays on this disk", "err", err)
	}
}

// captureMethod is one of the ways to read a tree.
type captureMethod func(snapshot.Tree, context.Context) (snapshot.Ref, error)

// captureInFull shares no part with an earlier snapshot.
func captureInFull(files snapshot.Tree, ctx context.Context) (snapshot.Ref, error) {
	if err := files.Reset(); err != nil {
		return snapshot.Ref{}, err
	}
	return files.Capture(ctx)
}

func (t *Tree) capture(ctx context.Context, how captureMethod) (row store.Snapshot, ref snapshot.Ref, err error) {
	defer panics.Recover(&err)
	c, err := t.Store.GetConversation(ctx, t.id)
	if err != nil {
		return row, ref, err
	}
	turns, err := t.Store.EffectiveTurns(ctx, t.id, 1)
	if err != nil {
		return row, ref, err
	}
	ref, err = how(t.at(t.dir, t.blobStores[0]), ctx)
	if err != nil {
		return row, ref, err
	}
	text, err := json.Marshal(ref)
	row = store.Snapshot{
		ConversationID: t.id, Seq: seqOf(turns), Ref: string(text), Runtime: c.Runtime, Memory: c.Memory, ReadAt: c.ReadAt,
	}
	return row, ref, err
}

// seqOf is the Seq of a snapshot that follows the first of these turns.
func seqOf(turns []store.Turn) int64 {
	if len(turns) == 0 {
		return 0
	}
	return turns[0].FirstSeq
}

// keep uploads a snapshot, points to it, and drops what is then too old.
func (t *Tree) keep(ctx context.Context, row store.Snapshot, ref snapshot.Ref) error {
	// Only what was there before the commit is dropped, since by then another owner may have added more.
	unused, err := t.at(t.dir, t.blobStores[0]).Upload(ctx, ref)
	if err != nil {
		return err
	}
	var needed []string
	err = t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.PutSnapshot(ctx, row); err != nil {
			return err
		}
		rows, err := tx.ListSnapshots(ctx, t.id)
		if err != nil {
			return err
		}
		for _, old := range rows[min(kept, len(rows)):] {
			if err := tx.DeleteSnapshot(ctx, t.id, old.Seq); err != nil {
				return err
			}
		}
		needed, err = tx.KeptRefs(ctx, t.id)
		return err
	})
	if err != nil {
		return err
	}
	t.prune(ctx, unused, needed)
	return nil
}

// prune drops the objects that no needed ref has. unused lists the objects in the first blob store.
func (t *Tree) prune(ctx context.Context, unused snapshot.Listing, needed []string) {
	for i, blobs := range t.blobStores {
		if i > 0 {
			unused, _ = blobs.List(ctx, string(t.id))
		}
		for _, text := range needed {
			ref, _ := snapshot.ParseRef(text)
			for _, o := range ref.Objects() {
				delete(unused, o.Name)
			}
		}
		if err := blobs.Delete(ctx, string(t.id), unused.Objects()...); err != nil && ctx.Err() == nil {
			t.log.Warn("cannot drop an old snapshot; the next save will", "err", err)
		}
	}
}

// Unsaved is why the last save that has ended failed, if it did.
func (t *Tree) Unsaved() error {
	if err := t.last.failure(); !errors.Is(err, snapshot.ErrDamaged) {
		return err
	}
	return nil
}
