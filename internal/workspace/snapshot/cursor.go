package snapshot

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// cursor opens the folder that holds an entry, and keeps it for the next. Each of the tree's folders is
// a root of its own, so no link leads out of one, not even to the files beside it.
type cursor struct {
	dir string

	// root is the open folder, and at its path.
	at   string
	root *os.Root
}

// to returns the folder that holds the entry at p, and its name there.
func (c *cursor) to(p string) (_ *os.Root, name string, err error) {
	dir, name := path.Split(p)
	if c.root != nil && c.at == dir {
		return c.root, name, nil
	}
	c.close()
	folder, rest, _ := strings.Cut(dir, "/")
	top, err := os.OpenRoot(path.Join(c.dir, folder))
	if err != nil {
		return nil, "", err
	}
	defer top.Close()
	c.at = dir
	c.root, err = top.OpenRoot(rest + ".")
	return c.root, name, err
}

// open opens the file at p for reading. It does not wait for a pipe.
func (c *cursor) open(p string) (*os.File, error) {
	dir, name, err := c.to(p)
	if err != nil {
		return nil, err
	}
	return dir.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (c *cursor) close() {
	if c.root != nil {
		c.root.Close()
		c.root = nil
	}
}

// chmod goes through a descriptor, since a path could be swapped for a link at the last moment.
func chmod(dir *os.Root, name string, mode fs.FileMode) error {
	f, err := dir.OpenFile(name, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Mode().Type() != mode.Type() {
		return fs.ErrNotExist
	}
	return os.Chmod(fmt.Sprintf("/proc/self/fd/%d", f.Fd()), mode)
}
