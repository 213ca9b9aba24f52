package connector

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// downloads are the folders of a home in which npx and uvx keep what they fetch.
var downloads = []string{".npm/_npx", ".npm/_cacache", ".cache/uv", ".local/share/uv"}

const (
	maxDownloads = 2 << 30
	// perEntry is what a file, a folder or a link counts for, besides its size.
	perEntry = 4096
)

// copyDownloads fails if there are none. It leaves out each file that holds token.
func copyDownloads(to, from, token string) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	c := &copier{from: source, to: target, token: token, room: maxDownloads}
	outcome := fs.ErrNotExist
	for _, folder := range downloads {
		if _, err := source.Stat(folder); err != nil {
			continue
		}
		if err := target.MkdirAll(path.Dir(folder), 0o755); err != nil {
			return err
		}
		if outcome = fs.WalkDir(c, folder, c.copy); outcome != nil {
			break
		}
	}
	return outcome
}

// copier copies from a folder in which a program may be at work, and may swap or grow what is being read. No link
// leads outside either folder, a pipe does not block, and there is an end to how much is copied.
type copier struct {
	from, to *os.Root
	token    string
	room     int64
}

// Open makes the source an fs.FS.
func (c *copier) Open(name string) (fs.File, error) {
	return c.from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (c *copier) copy(name string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	if err := c.take(perEntry); err != nil {
		return err
	}
	switch entry.Type() {
	case fs.ModeDir:
		return c.to.Mkdir(name, 0o755)
	case fs.ModeSymlink:
		leadsTo, err := c.from.Readlink(name)
		if err != nil {
			return err
		}
		return c.to.Symlink(leadsTo, name)
	}
	return c.copyFile(name)
}

func (c *copier) take(size int64) error {
	if size > c.room {
		return errors.New("the downloads are too large to keep")
	}
	c.room -= size
	return nil
}

func (c *copier) copyFile(name string) error {
	in, err := c.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("a download is no plain file")
	}
	if err := c.take(info.Size()); err != nil {
		return err
	}
	out, err := c.to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|info.Mode().Perm())
	if err != nil {
		return err
	}
	search := &finder{sought: []byte(c.token)}
	var content io.Reader = in
	if c.token != "" {
		content = io.TeeReader(in, search)
	}
	_, copyErr := io.CopyN(out, content, info.Size())
	closeErr := out.Close()
	if search.found {
		return c.to.Remove(name)
	}
	return errors.Join(copyErr, closeErr)
}

// finder looks for some bytes in all that is written to it.
type finder struct {
	sought []byte
	found  bool
	// recent has the end of the write before, since the bytes may span two.
	recent []byte
}

func (f *finder) Write(p []byte) (int, error) {
	f.recent = append(f.recent, p...)
	f.found = f.found || bytes.Contains(f.recent, f.sought)
	f.recent = f.recent[max(0, len(f.recent)-len(f.sought)):]
	return len(p), nil
}
