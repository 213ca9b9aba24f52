package box

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"

	"parley/internal/workspace/sandbox"
)

var errClosed = errors.New("the sandbox is closed")

// Files implements sandbox.Files on the host's folders.
type Files struct {
	places map[sandbox.Place]string

	// using is held for reading by each call, since a place's path may name a descriptor that closes with the box.
	using  sync.RWMutex
	closed bool
	// open has a key for each *openFile. Such a file would keep an overlay mounted.
	open sync.Map
}

var _ sandbox.Files = (*Files)(nil)

// NewFiles reaches the files of the box that spec describes.
func NewFiles(spec sandbox.Spec) *Files {
	host := spec.HostFolders()
	return &Files{places: map[sandbox.Place]string{
		sandbox.Work:  host.Work,
		sandbox.Home:  host.Home,
		sandbox.Turn:  host.Turn,
		sandbox.Login: host.Login,
	}}
}

// close waits for the calls under way, and closes the files that are open.
func (f *Files) close() {
	f.using.Lock()
	defer f.using.Unlock()
	f.closed = true
	for file := range f.open.Range {
		file.(*openFile).Close()
	}
}

// folder checks a call's arguments, and returns the place's folder on the host. The caller holds f.using.
func (f *Files) folder(ctx context.Context, place sandbox.Place, name string) (string, error) {
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case f.closed:
		return "", errClosed
	case f.places[place] == "":
		return "", fmt.Errorf("the sandbox has no %s folder", place)
	case !fs.ValidPath(path.Clean(name)) || path.Clean(name) == ".":
		return "", fmt.Errorf("%q is not a name inside the %s folder", name, place)
	}
	return f.places[place], nil
}

// ReadFile implements sandbox.Files.
func (f *Files) ReadFile(ctx context.Context, place sandbox.Place, name string, limit int64) ([]byte, error) {
	file, err := f.OpenFile(ctx, place, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// OpenFile implements sandbox.Files.
func (f *Files) OpenFile(ctx context.Context, place sandbox.Place, name string) (fs.File, error) {
	f.using.RLock()
	defer f.using.RUnlock()
	folder, err := f.folder(ctx, place, name)
	if err != nil {
		return nil, err
	}
	file, err := OpenRegular(folder, name)
	if err != nil {
		return nil, fmt.Errorf("%w: %s in the %s folder", sandbox.ErrNoFile, name, place)
	}
	opened := &openFile{File: file, files: f}
	f.open.Store(opened, true)
	return opened, nil
}

type openFile struct {
	*os.File
	files *Files
}

func (o *openFile) Close() error {
	o.files.open.Delete(o)
	return o.File.Close()
}

// OpenRegular opens a regular file in a folder whose content is hostile.
func OpenRegular(folder, name string) (*os.File, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// The name may be a pipe's, which would block.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fs.ErrInvalid
	}
	return file, nil
}

// WriteFile implements sandbox.Files.
func (f *Files) WriteFile(ctx context.Context, place sandbox.Place, name string, content []byte) error {
	return f.Upload(ctx, place, name, bytes.NewReader(content))
}

// Upload is WriteFile for content of any size.
func (f *Files) Upload(ctx context.Context, place sandbox.Place, name string, content io.Reader) error {
	return f.write(ctx, place, name, content, 0o600)
}

// WriteProgram implements sandbox.Files.
func (f *Files) WriteProgram(ctx context.Context, place sandbox.Place, name string, content []byte) error {
	return f.write(ctx, place, name, bytes.NewReader(content), 0o700)
}

func (f *Files) write(
	ctx context.Context, place sandbox.Place, name string, content io.Reader, mode fs.FileMode,
) error {
	return f.replace(ctx, place, name, func(root *os.Root, name string) error {
		// O_EXCL refuses a link or a pipe that a running program has put there since the removal.
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

// WriteLink implements sandbox.Files.
func (f *Files) WriteLink(ctx context.Context, place sandbox.Place, name, target string) error {
	return f.replace(ctx, place, name, func(root *os.Root, name string) error { return root.Symlink(target, name) })
}

// EmptyFolder implements sandbox.Files.
func (f *Files) EmptyFolder(ctx context.Context, place sandbox.Place, name string) error {
	return f.replace(ctx, place, name, func(root *os.Root, name string) error { return root.Mkdir(name, 0o700) })
}

// MakeFolder implements sandbox.Files.
func (f *Files) MakeFolder(ctx context.Context, place sandbox.Place, name string) error {
	f.using.RLock()
	defer f.using.RUnlock()
	root, err := f.openRoot(ctx, place, name)
	if err != nil {
		return err
	}
	defer root.Close()
	return makeFolders(root, path.Clean(name))
}

func (f *Files) openRoot(ctx context.Context, place sandbox.Place, name string) (*os.Root, error) {
	folder, err := f.folder(ctx, place, name)
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(folder)
}

// creator makes something at a name that is free.
type creator func(root *os.Root, name string) error

func (f *Files) replace(ctx context.Context, place sandbox.Place, name string, create creator) error {
	f.using.RLock()
	defer f.using.RUnlock()
	root, err := f.openRoot(ctx, place, name)
	if err != nil {
		return err
	}
	defer root.Close()
	name = path.Clean(name)
	if err := makeFolders(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	if err := create(root, name); err != nil {
		return err
	}
	return giveToAgent(root, name)
}

// makeFolders makes dir and its parents real folders that the agent can use.
func makeFolders(root *os.Root, dir string) error {
	if dir == "." {
		return nil
	}
	if err := makeFolders(root, path.Dir(dir)); err != nil {
		return err
	}
	if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
		if err := root.RemoveAll(dir); err != nil {
			return err
		}
		if err := root.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	if err := root.Chmod(dir, 0o700); err != nil {
		return err
	}
	return giveToAgent(root, dir)
}

// giveToAgent gives a file to the owner of its place, who is not the server's user when the server is root.
func giveToAgent(root *os.Root, name string) error {
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return root.Lchown(name, int(owner.Uid), int(owner.Gid))
}
