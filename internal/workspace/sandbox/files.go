package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// Plant writes "dir/name" in one of a box's folders, as the agent's own, in place of whatever the agent left there.
// It is for use while nothing runs in the box.
func Plant(folder, file string, content []byte) error {
	return replace(folder, file, func(root *os.Root) error { return root.WriteFile(file, content, 0o600) })
}

// PlantLink is Plant for a symbolic link.
func PlantLink(folder, file, target string) error {
	return replace(folder, file, func(root *os.Root) error { return root.Symlink(target, file) })
}

// PlantFolder is Plant for a folder, except that one which is there stays.
func PlantFolder(folder, dir string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return ensure(root, dir)
}

// Uproot is Plant for an empty folder.
func Uproot(folder, dir string) error {
	return replace(folder, dir, func(root *os.Root) error { return root.Mkdir(dir, 0o700) })
}

func replace(folder, file string, create func(*os.Root) error) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(ensure(root, path.Dir(file)), root.RemoveAll(file), create(root), give(root, file))
}

func ensure(root *os.Root, dir string) error {
	if dir == "." {
		return nil
	}
	err := ensure(root, path.Dir(dir))
	if info, missing := root.Lstat(dir); missing != nil || !info.IsDir() {
		err = errors.Join(err, root.RemoveAll(dir), root.Mkdir(dir, 0o700))
	}
	return errors.Join(err, root.Chmod(dir, 0o700), give(root, dir))
}

func give(root *os.Root, name string) error {
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return root.Lchown(name, int(owner.Uid), int(owner.Gid))
}

// Read returns the start of a file in one of a box's folders, or nothing if it is no readable file there.
func Read(folder, file string, limit int64) []byte {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil
	}
	defer root.Close()
	// It may be a pipe, which would block.
	f, err := root.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(f, limit))
	return content
}

// Erase removes a folder in which an agent may have locked others. Nothing may be running in it.
func Erase(folder string) error {
	if root, err := os.OpenRoot(folder); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700) // a failure shows in the removal
			}
			return nil
		})
	}
	return os.RemoveAll(folder)
}
