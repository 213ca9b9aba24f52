package files

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// sentFor is how long an agent's file can still be delivered or downloaded.
const sentFor = 7 * 24 * time.Hour

// Take copies a file out of a working tree. No link or path leads outside it.
func (k *Manager) Take(ctx context.Context, c chat.ConversationID, reader chat.Identity, tree, path string) (store.File, error) {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return store.File{}, err
	}
	defer root.Close()
	// It may be a pipe, which would block.
	source, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return store.File{}, Refusal("there is no such file in the working tree; copy it there first")
	}
	defer source.Close()
	switch info, err := source.Stat(); {
	case err != nil:
		return store.File{}, err
	case !info.Mode().IsRegular():
		return store.File{}, Refusal("that is not a plain file; pack a folder into an archive")
	case info.Size() == 0:
		return store.File{}, Refusal("the file is empty")
	}
	return k.keep(ctx, store.File{ConversationID: c, Reader: reader}, sentFor, func(w io.Writer) (string, error) {
		_, err := io.Copy(w, source)
		return path, err
	})
}

// Stage keeps a file that belongs to nothing yet, for an hour.
func (k *Manager) Stage(ctx context.Context, name string, content io.Reader) (store.File, error) {
	return k.keep(ctx, store.File{}, time.Hour, func(w io.Writer) (string, error) {
		_, err := io.Copy(w, content)
		return name, err
	})
}
