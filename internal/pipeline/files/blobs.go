package files

import (
	"context"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/google/uuid"

	"parley/internal/store"
)

// BlobGroup is the attachments' group in a blob store.
const BlobGroup = "attachments"

// bring copies a file from the blob store, unless this node has it.
func (fm *Manager) bring(ctx context.Context, f store.File) error {
	if _, err := os.Stat(fm.path(f.ID)); err == nil || fm.Blobs == nil {
		return nil
	}
	content, err := fm.Blobs.Get(ctx, BlobGroup, f.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(fm.Dir, 0o700); err != nil {
		return err
	}
	part, err := os.CreateTemp(fm.Dir, "part-")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	defer part.Close()
	if _, err := io.Copy(part, content); err != nil {
		return err
	}
	if err := finish(part); err != nil {
		return err
	}
	return os.Rename(part.Name(), fm.path(f.ID))
}

// tendBlobs returns the blobs that a crash left without a row. It also uploads the local files that were kept before
// there was a blob store.
func (fm *Manager) tendBlobs(ctx context.Context, local []fs.DirEntry) (orphans []string, _ error) {
	if fm.Blobs == nil {
		return nil, nil
	}
	blobs, err := fm.Blobs.List(ctx, BlobGroup)
	if err != nil {
		return nil, err
	}
	for name := range blobs {
		id, err := uuid.Parse(name)
		if err == nil && fm.isOrphan(ctx, name, time.Unix(id.Time().UnixTime())) {
			orphans = append(orphans, name)
		}
	}
	for _, entry := range local {
		name := entry.Name()
		if _, uploaded := blobs[name]; uploaded {
			continue
		}
		if _, err := fm.Store.GetFile(ctx, name); err != nil {
			continue
		}
		if err := fm.Blobs.Put(ctx, BlobGroup, name, fm.path(name)); err != nil {
			return orphans, err
		}
	}
	return orphans, nil
}
