package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
	"parley/internal/workspace/disk"
)

// markFile is in a working copy that is ready. It has the copy's name, and the id of the boot in which it was written.
const markFile = "copy"

func writeMark(dir, copyName string) error {
	return os.WriteFile(filepath.Join(dir, markFile), []byte(copyName+" "+disk.BootID()), 0o600)
}

// standing is what the database says of a tree.
type standing struct {
	store.Conversation
	// Both lists are newest first. turns has the last two turns that had an effect.
	snapshots []store.Snapshot
	turns     []store.Turn
}

// behind reports whether there has been a turn since the last snapshot.
func (s standing) behind() bool {
	return len(s.turns) > 0 && (len(s.snapshots) == 0 || s.snapshots[0].Seq < seqOf(s.turns))
}

func (t *Tree) readStanding(ctx context.Context) (standing, error) {
	c, err := t.Store.GetConversation(ctx, t.id)
	if err != nil {
		return standing{}, err
	}
	snapshots, err := t.Store.ListSnapshots(ctx, t.id)
	if err != nil {
		return standing{}, err
	}
	turns, err := t.Store.EffectiveTurns(ctx, t.id, 2)
	return standing{Conversation: c, snapshots: snapshots, turns: turns}, err
}

// adopt reads the standing, and takes up a working copy that an earlier owner left here, if the copy is usable.
func (t *Tree) adopt(ctx context.Context) (standing, error) {
	if err := t.acceptLoss(ctx); err != nil {
		return standing{}, err
	}
	s, err := t.readStanding(ctx)
	if err != nil || t.open {
		return s, err
	}
	t.open, err = t.copyIsUsable(ctx, s)
	return s, err
}

// copyIsUsable reports whether there is a working copy on this disk that is at least as good as the newest snapshot.
func (t *Tree) copyIsUsable(ctx context.Context, s standing) (bool, error) {
	mark, err := os.ReadFile(filepath.Join(t.dir, markFile))
	if errors.Is(err, fs.ErrNotExist) {
		// There is no copy, or it was still being prepared.
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if len(mark) == 0 {
		// A power cut has emptied the mark. If there is no snapshot of the last turn, this copy is all there is.
		return s.behind(), nil
	}
	name, markedInBoot, _ := strings.Cut(string(mark), " ")
	if name != s.WorkingCopy {
		return false, nil
	}
	if t.isOnlyAsSaved() {
		// Any turn since was in a sandbox elsewhere, and its files came in part or not at all.
		if len(s.snapshots) == 0 {
			return false, nil
		}
		return t.isDamaged(ctx, s.snapshots[0])
	}
	if len(s.snapshots) == 0 || markedInBoot == disk.BootID() {
		return true, nil
	}
	// A power cut may have emptied files, so the snapshot is better, unless it lacks a finished turn or is damaged.
	newest := s.snapshots[0]
	finishedSince := func(turn store.Turn) bool { return turn.FirstSeq > newest.Seq && turn.Ending != event.Lost }
	if slices.ContainsFunc(s.turns, finishedSince) {
		return true, nil
	}
	return t.isDamaged(ctx, newest)
}

// isDamaged reports whether a snapshot or its base could not be restored.
func (t *Tree) isDamaged(ctx context.Context, newest store.Snapshot) (bool, error) {
	err := t.verifyRow(ctx, newest)
	if err == nil {
		err = t.secureBase(ctx)
	}
	if errors.Is(err, ErrDamaged) {
		return true, nil
	}
	return false, err
}

// DropStale removes a working copy of a conversation that is erased, or that has gone on in another copy.
func (m *Manager) DropStale(ctx context.Context, id chat.ConversationID, dir string) error {
	if _, absent := os.Stat(dir); absent != nil {
		return nil
	}
	c, err := m.Store.GetConversation(ctx, id)
	if err != nil && !store.NotFound(err) {
		return err
	}
	erased := store.NotFound(err)
	mark, _ := os.ReadFile(filepath.Join(dir, markFile)) // a copy with no mark has no name
	name, _, _ := strings.Cut(string(mark), " ")
	if !erased && name == c.WorkingCopy {
		return nil
	}
	t := m.Take(ctx, id, nil, dir)
	defer t.Close()
	return t.discard()
}
