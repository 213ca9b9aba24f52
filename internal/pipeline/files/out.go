package files

import (
	"context"
	"io"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// sentFor is how long an agent's file can still be delivered or downloaded.
const sentFor = 7 * 24 * time.Hour

// KeepSent keeps a file that an agent has attached to its answer. reader, unless it is empty, alone may fetch it.
func (fm *Manager) KeepSent(
	ctx context.Context, c chat.ConversationID, reader chat.Identity, name string, content io.Reader,
) (store.File, error) {
	return fm.keep(ctx, store.File{ConversationID: c, Reader: reader}, sentFor, copyFrom(name, content))
}

// Stage keeps a file that belongs to nothing yet, for an hour.
func (fm *Manager) Stage(ctx context.Context, name string, content io.Reader) (store.File, error) {
	return fm.keep(ctx, store.File{}, time.Hour, copyFrom(name, content))
}

func copyFrom(name string, content io.Reader) source {
	return func(w io.Writer) (string, error) {
		_, err := io.Copy(w, content)
		return name, err
	}
}
