package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"parley/internal/lib/durable"
	"parley/internal/workspace/disk"
)

// BlobStore keeps objects, in groups. Each implementation passes the suite in snapshottest.
type BlobStore interface {
	// Put stores a local file, which will not change. It returns nil once the object would outlast a power cut.
	Put(ctx context.Context, group, name, file string) error
	// Get fails with fs.ErrNotExist only if the blob store is there and the object is not.
	Get(ctx context.Context, group, name string) (io.ReadCloser, error)
	// GetFrom is Get from an offset. Past the object's end there is nothing to read.
	GetFrom(ctx context.Context, group, name string, offset int64) (io.ReadCloser, error)
	// Groups lists the groups, in any order. Some may be empty.
	Groups(ctx context.Context) ([]string, error)
	List(ctx context.Context, group string) (Listing, error)
	// Delete does not mind objects that are gone.
	Delete(ctx context.Context, group string, names ...string) error
}

// Listing holds objects' sizes by their names.
type Listing map[string]int64

// Folder is a blob store on a file system. The folder must exist, so that a mount that is missing is noticed.
type Folder string

func (f Folder) path(group, name string) string { return filepath.Join(string(f), group, name) }

// Put implements BlobStore.
func (f Folder) Put(ctx context.Context, group, name, file string) error {
	dir := f.path(group, "")
	path := f.path(group, name)
	err := os.Mkdir(dir, 0o700)
	if err == nil {
		err = durable.Sync(string(f))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// What a crash left may be a link to the same file, or a part of it.
	os.Remove(path)
	if os.Link(file, path) != nil {
		if err := copyFile(ctx, file, path); err != nil {
			os.Remove(path)
			return err
		}
	}
	if err := durable.Sync(path); err != nil {
		return err
	}
	return durable.Sync(dir)
}

// Link gives an object of one group the same name in another.
func (f Folder) Link(ctx context.Context, from, to, name string) error {
	return f.Put(ctx, to, name, f.path(from, name))
}

func copyFile(ctx context.Context, from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	guard := &spaceGuard{room: func() int64 { return disk.Room(filepath.Dir(to)) }}
	_, err = io.Copy(guardedWriter{out, guard}, interruptible{ctx, in})
	return errors.Join(err, out.Close())
}

// checkThere fails if the folder is missing. It does not wrap its cause, which would pass for a missing object.
func (f Folder) checkThere() error {
	if _, err := os.Stat(string(f)); err != nil {
		return fmt.Errorf("the snapshot folder cannot be used: %s", err.Error())
	}
	return nil
}

// Get implements BlobStore.
func (f Folder) Get(ctx context.Context, group, name string) (io.ReadCloser, error) {
	return f.GetFrom(ctx, group, name, 0)
}

// GetFrom implements BlobStore.
func (f Folder) GetFrom(_ context.Context, group, name string, offset int64) (io.ReadCloser, error) {
	if err := f.checkThere(); err != nil {
		return nil, err
	}
	stored, err := os.Open(f.path(group, name))
	if err != nil {
		return nil, err
	}
	if _, err := stored.Seek(offset, io.SeekStart); err != nil {
		stored.Close()
		return nil, err
	}
	return stored, nil
}

// Groups implements BlobStore.
func (f Folder) Groups(context.Context) (groups []string, _ error) {
	entries, err := os.ReadDir(string(f))
	for _, e := range entries {
		if e.IsDir() {
			groups = append(groups, e.Name())
		}
	}
	return groups, err
}

// List implements BlobStore.
func (f Folder) List(_ context.Context, group string) (Listing, error) {
	entries, err := os.ReadDir(f.path(group, ""))
	if errors.Is(err, fs.ErrNotExist) {
		err = f.checkThere()
	}
	all := Listing{}
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			all[e.Name()] = info.Size()
		}
	}
	return all, err
}

// Delete implements BlobStore.
func (f Folder) Delete(_ context.Context, group string, names ...string) error {
	var errs []error
	for _, name := range names {
		errs = append(errs, os.RemoveAll(f.path(group, name)))
	}
	os.Remove(f.path(group, "")) // only once it is empty
	return errors.Join(errs...)
}
