package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// scanner lists a tree without following a link.
type scanner struct {
	pace *pacer
	// since is when the scan began, by the clock that stamps files.
	since int64

	entries      []entry
	bytes, names int64
	// linked holds the first path of each file that has several, by inode.
	linked map[uint64]string
	// unlocked lists the folders that the scan had to make readable.
	unlocked []entry
}

func (s *scanner) scan(t Tree) error {
	top, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer top.Close()
	for _, folder := range t.Folders {
		s.linked = map[uint64]string{}
		if err := s.visit(top, folder, folder); err != nil {
			return err
		}
	}
	return nil
}

// gone reports whether an entry was removed or replaced by a process that is still running.
func gone(err error) bool {
	errno, fromKernel := errors.AsType[syscall.Errno](err)
	if fromKernel {
		return slices.Contains(goneErrnos, errno)
	}
	// os.Root has no errno for a link that leads out.
	_, onPath := errors.AsType[*fs.PathError](err)
	return onPath || errors.Is(err, fs.ErrNotExist)
}

var goneErrnos = []syscall.Errno{syscall.ENOENT, syscall.ENOTDIR, syscall.ELOOP, syscall.EINVAL, syscall.ENXIO}

// visit lists an entry and all that is in it, unless the entry is gone.
func (s *scanner) visit(dir *os.Root, name, path string) error {
	if err := s.list(dir, name, path); !gone(err) {
		return err
	}
	return nil
}

func (s *scanner) list(dir *os.Root, name, path string) error {
	info, err := dir.Lstat(name)
	if err != nil {
		return err
	}
	e := s.describe(path, info)
	stat := info.Sys().(*syscall.Stat_t)
	switch info.Mode().Type() {
	case 0:
		e.Target = s.earlierName(stat, path)
	case fs.ModeSymlink:
		e.Target, err = dir.Readlink(name)
		if err != nil {
			return err
		}
	case fs.ModeDir, fs.ModeNamedPipe:
	default:
		// A socket means nothing without its process.
		return nil
	}
	s.entries = append(s.entries, e)
	s.names += int64(len(path) + len(e.Target))
	if e.hasContent() {
		// Holes take no blocks.
		s.bytes += min(e.Size, stat.Blocks*512, maxBytes+1)
	}
	if len(s.entries) > maxEntries || s.bytes > maxBytes || s.names > maxNames || strings.Count(path, "/") > maxDepth {
		return ErrTooBig
	}
	if !info.IsDir() {
		return nil
	}
	return s.descend(dir, name, e)
}

// earlierName is the path under which a file has been listed already, or empty if path is its first.
func (s *scanner) earlierName(stat *syscall.Stat_t, path string) string {
	if stat.Nlink <= 1 {
		return ""
	}
	first := s.linked[stat.Ino]
	if first == "" {
		s.linked[stat.Ino] = path
	}
	return first
}

func (s *scanner) describe(path string, info fs.FileInfo) entry {
	e := entry{Path: path, Mode: info.Mode()}
	e.setModified(info.ModTime())
	if e.Mode.IsRegular() {
		e.Size = info.Size()
		// A file that changed in this tick of the clock could change again without a trace.
		if st := stampOf(info); st.Changed < s.since {
			e.Stamp = st
		}
	}
	return e
}

func (s *scanner) descend(parent *os.Root, name string, e entry) error {
	if e.Mode&0o500 != 0o500 && os.Geteuid() != 0 {
		if err := chmod(parent, name, e.Mode|0o500); err != nil {
			return err
		}
		s.unlocked = append(s.unlocked, e)
	}
	// With the final dot, a pipe that has taken the folder's place is refused and not waited for.
	dir, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return err
	}
	defer dir.Close()
	list, err := dir.Open(".")
	if err != nil {
		return err
	}
	names, err := list.Readdirnames(maxEntries + 1)
	list.Close()
	if len(names) == 0 {
		return ignoreEOF(err)
	}
	slices.Sort(names)
	for _, name := range names {
		if err := s.pace.work(headerSize); err != nil {
			return err
		}
		if err := s.visit(dir, name, e.Path+"/"+name); err != nil {
			return err
		}
	}
	return nil
}

// relock gives the folders that descend unlocked their modes back.
func (s *scanner) relock(at *cursor) {
	for _, e := range slices.Backward(s.unlocked) {
		if dir, name, err := at.to(e.Path); err == nil {
			_ = chmod(dir, name, e.Mode) // it may be gone
		}
	}
}
