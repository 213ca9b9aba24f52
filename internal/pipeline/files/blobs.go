package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/google/uuid"

	"parley/internal/store"
)

// Group is the attachments' place on a shelf.
const Group = "attachments"

// bring copies a file from the shelf, unless this node has it.
func (k *Manager) bring(ctx context.Context, f store.File) error {
	if _, absent := os.Stat(k.path(f.ID)); absent == nil || k.Blobs == nil {
		return nil
	}
	content, err := k.Blobs.Get(ctx, Group, f.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	_ = os.MkdirAll(k.Dir, 0o700) // the next call says so too
	part, err := os.CreateTemp(k.Dir, "part-")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	_, err = io.Copy(part, content)
	if err := errors.Join(err, part.Chmod(0o444), part.Sync(), part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), k.path(f.ID))
}

// tendShelf puts there the files from before there was one, and lists what a crash left there without a row.
func (k *Manager) tendShelf(ctx context.Context, here []fs.DirEntry) (orphans []string, _ error) {
	if k.Blobs == nil {
		return nil, nil
	}
	shelved, err := k.Blobs.List(ctx, Group)
	for _, e := range here {
		if _, there := shelved[e.Name()]; !there && err == nil {
			if _, unknown := k.Store.GetFile(ctx, e.Name()); unknown == nil {
				err = k.Blobs.Put(ctx, Group, e.Name(), k.path(e.Name()))
			}
		}
	}
	for name := range shelved {
		if id, bad := uuid.Parse(name); bad == nil && time.Since(time.Unix(id.Time().UnixTime())) > time.Hour {
			if _, err := k.Store.GetFile(ctx, name); store.NotFound(err) {
				orphans = append(orphans, name)
			}
		}
	}
	return orphans, err
}
