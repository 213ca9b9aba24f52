package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/workspace"
	"parley/internal/workspace/base"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worktree"
)

func (w *localWorkspace) Open(ctx context.Context) (workspace.Opened, error) {
	empty, err := w.tree.Open(ctx)
	if err != nil {
		return workspace.Opened{}, err
	}
	if w.worker != nil {
		w.worker.Disk.BeginTurn()
	}
	return workspace.Opened{Empty: empty, Unsaved: w.tree.Unsaved()}, nil
}

func (w *localWorkspace) BeginOn(ctx context.Context, id base.ID) error {
	return w.tree.BeginOn(ctx, id)
}

func (w *localWorkspace) MarkReady(context.Context) error { return w.tree.MarkReady() }

func (w *localWorkspace) hostFolders() sandbox.Folders {
	return sandbox.Spec{Dir: w.launcher.Folder(w.id)}.HostFolders()
}

func (w *localWorkspace) OpenFile(ctx context.Context, path string) (fs.File, error) {
	if relative, err := filepath.Rel(w.worker.Box.Inside().Work, path); err == nil {
		path = relative
	}
	return w.worker.Box.OpenFile(ctx, sandbox.Work, path)
}

// attachmentsFolder is short, since models have to spell it.
func attachmentsFolder(turn chat.TurnID) string { return string(turn[max(len(turn)-8, 0):]) }

// AddAttachment makes a hard link, so that a large file costs a turn no time. The folder is read-only inside.
func (w *localWorkspace) AddAttachment(
	ctx context.Context, turn chat.TurnID, name string, content *os.File,
) (string, error) {
	dir := filepath.Join(w.hostFolders().Turn, attachmentsFolder(turn))
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	// The agent may be another user, whatever the server's umask is.
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", err
	}
	if err := os.Link(content.Name(), filepath.Join(dir, name)); err != nil {
		return "", err
	}
	inTurn := filepath.Join(attachmentsFolder(turn), name)
	if remote := w.worker.Remote(); remote != nil {
		if err := remote.Upload(ctx, sandbox.Turn, inTurn, io.NewSectionReader(content, 0, math.MaxInt64)); err != nil {
			return "", err
		}
	}
	return filepath.Join(w.worker.Box.Inside().Turn, inTurn), nil
}

func (w *localWorkspace) ReadAttachment(_ context.Context, turn chat.TurnID, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(w.hostFolders().Turn, attachmentsFolder(turn), name))
}

// dropWithin bounds the wait for a sandbox on another machine.
const dropWithin = 30 * time.Second

func (w *localWorkspace) DropAttachments(ctx context.Context, turn chat.TurnID) error {
	dir := filepath.Join(w.hostFolders().Turn, attachmentsFolder(turn))
	_, absent := os.Stat(dir)
	if err := os.RemoveAll(dir); err != nil || absent != nil || w.worker == nil || w.worker.Remote() == nil {
		return err
	}
	// The turn may have been stopped, and its attachments must go all the same.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropWithin)
	defer cancel()
	return w.worker.Box.Remove(ctx, sandbox.Turn, attachmentsFolder(turn))
}

func (w *localWorkspace) DiscardChanges(ctx context.Context, with workspace.Commit) error {
	return w.tree.DiscardChanges(ctx, with)
}

func (w *localWorkspace) Undo(ctx context.Context, with workspace.Commit) error {
	err := w.tree.Undo(ctx, with)
	if errors.Is(err, worktree.ErrNotKept) {
		return workspace.ErrNotKept
	}
	return err
}

func (w *localWorkspace) BeginSleep(ctx context.Context) (<-chan struct{}, error) {
	return w.tree.BeginSleep(ctx)
}

func (w *localWorkspace) Sleep(ctx context.Context) error { return w.tree.Sleep(ctx) }

func (w *localWorkspace) Erase(ctx context.Context) error { return w.tree.Erase(ctx) }
