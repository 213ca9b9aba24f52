package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"parley/internal/workspace/sandbox"
)

// ListFolder implements sandbox.Files.
func (f *Files) ListFolder(ctx context.Context, place sandbox.Place, name string) ([]string, error) {
	f.using.RLock()
	defer f.using.RUnlock()
	folder, err := f.openFolder(ctx, place, name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// ReadFolder implements sandbox.Files.
func (f *Files) ReadFolder(ctx context.Context, place sandbox.Place, name string, limit int) ([]fs.FileInfo, error) {
	f.using.RLock()
	defer f.using.RUnlock()
	folder, err := f.openFolder(ctx, place, name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	infos, err := folder.Readdir(limit)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return infos, err
}

func (f *Files) openFolder(ctx context.Context, place sandbox.Place, name string) (*os.File, error) {
	// The name is checked by way of an entry, since the place itself may be listed.
	root, err := f.openRoot(ctx, place, path.Join(name, "entry"))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	folder, err := root.OpenFile(path.Clean(name), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("%w: no folder %s in the %s folder", sandbox.ErrNoFile, name, place)
	}
	return folder, nil
}

// Remove implements sandbox.Files.
func (f *Files) Remove(ctx context.Context, place sandbox.Place, name string) error {
	f.using.RLock()
	defer f.using.RUnlock()
	root, err := f.openRoot(ctx, place, name)
	if err != nil {
		return err
	}
	defer root.Close()
	name = path.Clean(name)
	if root.RemoveAll(name) == nil {
		return nil
	}
	sandbox.UnlockFolders(root, name)
	return root.RemoveAll(name)
}
