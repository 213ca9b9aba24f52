package worker

import (
	"os"
	"syscall"

	"parley/internal/workspace/sandbox"
)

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
