package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// ErrDamaged means that no snapshot can be restored. Open says so until they are put back, or given up.
var ErrDamaged = snapshot.ErrDamaged

// markFile names a working copy that is ready, and the boot in which it was.
const markFile = "copy"

var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

func mark(dir, copy string) error {
	return os.WriteFile(filepath.Join(dir, markFile), []byte(copy+" "+boot()), 0o600)
}

// standing is what the database says of a tree.
type standing struct {
	store.Conversation
	// Both are newest first. turns has the last two that had an effect.
	snapshots []store.Snapshot
	turns     []store.Turn
}

// behind reports whether there has been a turn since the last snapshot.
func (s standing) behind() bool {
	return len(s.turns) > 0 && (len(s.snapshots) == 0 || s.snapshots[0].Seq < seqOf(s.turns))
}

// adopt reads the standing, and takes up a working copy that an earlier owner left here, if that is sound.
func (t *Tree) adopt(ctx context.Context) (s standing, err error) {
	var errs [3]error
	s.Conversation, errs[0] = t.Store.GetConversation(ctx, t.id)
	s.snapshots, errs[1] = t.Store.ListSnapshots(ctx, t.id)
	s.turns, errs[2] = t.Store.EffectiveTurns(ctx, t.id, 2)
	if err := errors.Join(errs[:]...); err != nil || t.open {
		return s, err
	}
	text, unmarked := os.ReadFile(filepath.Join(t.dir, markFile))
	name, bootThen, _ := strings.Cut(string(text), " ")
	if unmarked != nil && !errors.Is(unmarked, fs.ErrNotExist) {
		return s, unmarked
	}
	_, absent := os.Stat(t.dir)
	switch {
	case absent != nil:
	case unmarked == nil && len(text) == 0:
		// A power cut has emptied the mark. If there is no snapshot of the last turn, this is all there is.
		t.open = s.behind()
	case name != s.WorkingCopy:
	case len(s.snapshots) == 0:
		// A copy from before snapshots has no mark. Nor has one that was being prepared, in which no turn has run.
		t.open = unmarked == nil || len(s.turns) > 0
	case bootThen == boot():
		t.open = true
	default:
		// A power cut may have emptied files, so the snapshot is better, unless it lacks a turn that was finished.
		for _, turn := range s.turns {
			t.open = t.open || turn.FirstSeq > s.snapshots[0].Seq && turn.Ending != event.Lost
		}
		if t.open {
			break
		}
		// Nor is a damaged snapshot better.
		err := t.verifyRow(ctx, s.snapshots[0])
		if !errors.Is(err, ErrDamaged) {
			return s, err
		}
		t.open = true
	}
	return s, nil
}

// Open makes the working copy current, and returns once it may be changed. That may take the conversation's
// memory back, so its row is to be read afterwards. An empty tree is to be prepared, and then made Ready.
func (t *Tree) Open(ctx context.Context) (empty bool, err error) {
	t.unsettle()
	if !t.open {
		s, err := t.adopt(ctx)
		switch {
		case err != nil:
			return false, err
		case !t.open:
			return t.resume(ctx, s)
		case s.behind():
			// Without it, the coming turn could not be undone.
			t.Save()
		}
	}
	select {
	case <-t.last.captured:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// MarkReady says that an empty tree has been prepared.
func (t *Tree) MarkReady() error {
	err := mark(t.dir, t.copy)
	t.open = err == nil
	return err
}

// resume restores the newest snapshot that is sound.
func (t *Tree) resume(ctx context.Context, s standing) (empty bool, err error) {
	for _, from := range s.snapshots {
		if err := t.restore(ctx, s, from, nil); !errors.Is(err, ErrDamaged) {
			return false, err
		}
		if err := t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error { return tx.MarkDamaged(ctx, t.id, from.Seq) }); err != nil {
			return false, err
		}
	}
	if len(s.snapshots) > 0 {
		return false, ErrDamaged
	}
	// The copy of a conversation's first owner needs no name, which spares its first turn a commit.
	if t.copy = s.WorkingCopy; len(s.turns) > 0 || s.Memory != "" || s.Epoch > 1 {
		t.copy = store.NewID()
		err = t.switchTo(ctx, s, t.copy, store.Snapshot{}, nil)
	}
	if err != nil {
		return false, err
	}
	return true, errors.Join(t.discard(), os.Mkdir(t.dir, 0o700))
}

// restore replaces the working copy with a snapshot, wholly or not at all.
func (t *Tree) restore(ctx context.Context, s standing, from store.Snapshot, undo func(context.Context, store.Owned) error) error {
	name := store.NewID()
	staged := t.scratch(name)
	defer t.erase(ctx, staged)
	ref, err := refOf(from.Ref)
	if err == nil {
		err = t.unpack(ctx, ref, staged)
	}
	if errors.Is(err, ErrDamaged) {
		t.log.Error("a snapshot cannot be restored", "after_event", from.Seq, "err", err)
	}
	if err == nil {
		err = mark(staged, name)
	}
	if err == nil {
		err = t.switchTo(ctx, s, name, from, undo)
	}
	if err != nil {
		return fmt.Errorf("restore the working tree: %w", err)
	}
	err = errors.Join(t.discard(), os.Rename(staged, t.dir))
	t.open = err == nil
	return err
}

func (t *Tree) unpack(ctx context.Context, ref snapshot.Ref, dir string) (first error) {
	for i, shelf := range t.shelves {
		t.erase(ctx, dir)
		if err := ctx.Err(); err != nil {
			return err
		}
		err := os.Mkdir(dir, 0o700)
		if err == nil {
			err = t.at(dir, shelf).Restore(ctx, ref, t.Owner)
		}
		if err == nil && i > 0 {
			// The next snapshot goes to another shelf, where it has no parts to share.
			err = t.at(dir, shelf).Reset()
		}
		if !errors.Is(err, ErrDamaged) {
			return err
		} else if first == nil {
			first = err
		}
	}
	return first
}

// switchTo names a new working copy, and takes the memory back to the snapshot that it comes from.
// Turns since then are lost, unless undo accounts for them.
func (t *Tree) switchTo(ctx context.Context, s standing, name string, from store.Snapshot, undo func(context.Context, store.Owned) error) error {
	to := store.SetWorkingCopyParams{ID: t.id, WorkingCopy: name, Runtime: from.Runtime, Memory: from.Memory, ReadAt: from.ReadAt}
	if from.Seq <= s.FreshSeq {
		to.Memory, to.ReadAt = "", s.FreshAt
	}
	if undo == nil {
		if to.LostSeq = s.LostSeq; from.Seq < seqOf(s.turns) {
			to.LostSeq = from.Seq + 1
		}
	}
	return t.claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		// Those up to the one that is restored are taken as sound. Any after it is damaged, or undone.
		err := errors.Join(tx.SetWorkingCopy(ctx, to), tx.MarkSound(ctx, t.id, from.Seq))
		_, spareErr := tx.GiveUpDamaged(ctx)
		if err = errors.Join(err, spareErr, tx.DeleteSnapshotsAfter(ctx, t.id, from.Seq)); err == nil && undo != nil {
			err = undo(ctx, tx)
		}
		return err
	})
}

// DropStale removes a working copy of a conversation that is erased, or that has gone on in another copy.
func (k *Manager) DropStale(ctx context.Context, id chat.ConversationID, dir string) error {
	if _, absent := os.Stat(dir); absent != nil {
		return nil
	}
	c, err := k.Store.GetConversation(ctx, id)
	text, _ := os.ReadFile(filepath.Join(dir, markFile))
	if name, _, _ := strings.Cut(string(text), " "); !store.NotFound(err) && (err != nil || name == c.WorkingCopy) {
		return err
	}
	t := k.Take(ctx, id, nil, dir)
	defer t.Close()
	return t.discard()
}
