package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"parley/internal/lib/async"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// A sandbox on another machine works on a copy of its own, which the working copy follows at each save. If that sandbox
// is lost, or the server dies, the working copy may lack a turn. It is then given up for the newest snapshot, as after
// the death of a node, so that the agent is told what it has lost.

// savedFile is in a working copy that follows a remote sandbox, while it has nothing that the newest snapshot lacks.
const savedFile = "saved"

func (t *Tree) isOnlyAsSaved() bool {
	_, err := os.Stat(filepath.Join(t.dir, savedFile))
	return err == nil
}

func (t *Tree) markSaved() {
	if t.Remote {
		// Without the mark no file is lost, though the agent may not hear of a turn that is.
		_ = os.WriteFile(filepath.Join(t.dir, savedFile), nil, 0o600)
	}
}

func (t *Tree) markUnsaved() error {
	if err := os.Remove(filepath.Join(t.dir, savedFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Follow has each save begin by fetching the files of a sandbox that has just been opened on the working copy.
func (t *Tree) Follow(remote sandbox.Remote) {
	t.remote = remote
	t.lost = false
	// A save that is under way leaves the mark itself.
	if async.IsClosed(t.last.stored) && t.last.err == nil {
		t.markSaved()
	}
}

// Unfollow says that the sandbox is closed, and whether it has taken changes with it.
func (t *Tree) Unfollow(lost bool) {
	t.remote = nil
	t.lost = lost
	if !lost && t.Remote {
		// Closing has fetched the last changes.
		_ = t.markUnsaved() // the next save does this too, and reports a failure
	}
}

func (t *Tree) fetch(remote sandbox.Remote) error {
	if remote != nil {
		if err := remote.Fetch(t.ctx); err != nil {
			return fmt.Errorf("%w: %w", sandbox.ErrNotFetched, err)
		}
	}
	return t.markUnsaved()
}

func (t *Tree) keepAndMark(row store.Snapshot, ref snapshot.Ref) error {
	// The save before may have left its mark since this one's fetch.
	if err := t.markUnsaved(); err != nil {
		return err
	}
	if err := t.keep(t.ctx, row, ref); err != nil {
		return err
	}
	t.markSaved()
	return nil
}

// acceptLoss closes a working copy whose sandbox was lost, once it is known whether its last save has worked.
func (t *Tree) acceptLoss(ctx context.Context) error {
	if !t.lost {
		return nil
	}
	if err := t.last.wait(ctx); err != nil {
		return err
	}
	t.last = noSave()
	t.open = false
	t.lost = false
	return nil
}
