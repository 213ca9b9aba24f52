package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox"
)

const (
	// overlayFolder is in Spec.Dir, and holds the overlays' work folders while they are mounted.
	overlayFolder = "overlay"
	// lockTimeout is how long an earlier holder gets to die.
	lockTimeout = 10 * time.Second
)

var errMounted = errors.New("the sandbox's folders are still in use by another")

// layers is the right to mount a box's upper layers. The kernel would mount them twice, and corrupt them.
type layers struct {
	// lock is the working tree's upper layer, locked. The holder has it open too, so it outlasts a server that dies.
	lock *os.File
}

// claimLayers takes the lock, and makes new work folders.
func claimLayers(ctx context.Context, spec sandbox.Spec) (*layers, error) {
	lock, err := os.Open(spec.HostFolders().Work)
	if err != nil {
		return nil, err
	}
	if err := awaitLock(ctx, lock); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	if err := makeWorkFolders(spec); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &layers{lock: lock}, nil
}

func awaitLock(ctx context.Context, lock *os.File) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	for {
		err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", errMounted, context.Cause(ctx))
		}
	}
}

func makeWorkFolders(spec sandbox.Spec) error {
	if err := sandbox.Erase(filepath.Join(spec.Dir, overlayFolder)); err != nil {
		return err
	}
	for _, name := range sandbox.Lasting {
		if err := os.MkdirAll(filepath.Join(spec.Dir, overlayFolder, name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// release is for when the overlays are gone. It erases the work folders, in which the kernel has locked others.
func (l *layers) release() error {
	defer l.lock.Close()
	// The box's folder may have been renamed.
	upper, err := os.Readlink(descriptorPath(l.lock))
	if err != nil {
		return err
	}
	return sandbox.Erase(filepath.Join(filepath.Dir(upper), overlayFolder))
}
