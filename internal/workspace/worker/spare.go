package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"parley/internal/workspace/base"
	"parley/internal/workspace/sandbox"
)

// OpenSpare is Open in a folder of the worker's own, on a base unless that is "". The folder is moved later.
func (l *Launcher) OpenSpare(ctx context.Context, spec Spec, on base.ID) (_ *Worker, err error) {
	spec.Dir = filepath.Join(l.sparesDir(), rand.Text())
	release := func() {}
	if on != "" {
		spec.Lower, release, err = l.Bases.Lay(ctx, on, spec.Dir)
		if err != nil {
			return nil, errors.Join(err, sandbox.Erase(spec.Dir))
		}
	}
	w, err := l.Open(ctx, spec)
	if err != nil {
		release()
		return nil, errors.Join(err, sandbox.Erase(spec.Dir))
	}
	w.spareDir = spec.Dir
	w.bases = append(w.bases, release)
	return w, nil
}

// Move makes a spare's folder take the place of an empty one. The sandbox's mounts follow, and a link stays for the
// old path.
func (w *Worker) Move(to string) error {
	if err := syscall.Rename(w.spareDir, to); err != nil {
		return err
	}
	w.Disk.BeginTurn()
	return os.Symlink(to, w.spareDir)
}

func (w *Worker) eraseSpareDir() error {
	// Once the folder has moved, there is only a link.
	if os.Remove(w.spareDir) == nil {
		return nil
	}
	return sandbox.Erase(w.spareDir)
}
