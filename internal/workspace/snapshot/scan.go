package snapshot

import (
	"errors"
	"io/fs"
	"maps"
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
	// layer is set if the folders are an overlay's upper layers, which may be mounted.
	layer bool
	// skipped has the paths that are left out.
	skipped []string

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
	if slices.Contains(s.skipped, path) {
		return nil
	}
	before := len(s.entries)
	if err := s.list(dir, name, path); !gone(err) {
		return err
	}
	if s.layer && strings.Contains(path, "/") {
		// A whiteout may have taken the entry's place, and what the base has there must not come back.
		s.entries = append(s.entries[:before], deletion(path))
		maps.DeleteFunc(s.linked, func(_ uint64, first string) bool { return strings.HasPrefix(first, path+"/") })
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
		// A socket means nothing without its process. In an upper layer it hides the base's entry, as a whiteout does.
		if !s.layer || !isWhiteout(info) && info.Mode().Type() != fs.ModeSocket {
			return nil
		}
		e = deletion(path)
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
	names, opacity, err := s.readFolder(dir)
	if err != nil {
		return err
	}
	// The folder's entry is still the last. An overlay ignores the mark on a layer's top folder.
	s.entries[len(s.entries)-1].Opaque = opacity == isOpaque && strings.Contains(e.Path, "/")
	for _, name := range names {
		if err := s.pace.work(headerSize); err != nil {
			return err
		}
		path := e.Path + "/" + name
		if opacity == hasFileWhiteouts && isFileWhiteout(dir, name) {
			s.entries = append(s.entries, deletion(path))
		} else if err := s.visit(dir, name, path); err != nil {
			return err
		}
	}
	if s.layer {
		return checkInPlace(parent, name, dir)
	}
	return nil
}

// readFolder returns a folder's names in order, and in a layer the folder's opacity.
func (s *scanner) readFolder(dir *os.Root) (names []string, opacity byte, _ error) {
	list, err := dir.Open(".")
	if err != nil {
		return nil, 0, err
	}
	defer list.Close()
	names, err = list.Readdirnames(maxEntries + 1)
	if len(names) == 0 && ignoreEOF(err) != nil {
		return nil, 0, err
	}
	slices.Sort(names)
	if !s.layer {
		return names, 0, nil
	}
	opacity, err = opacityOf(list)
	return names, opacity, err
}

// checkInPlace fails as for a folder that is gone if dir has lost its name. An overlay removes a folder by moving it
// away and then removing the whiteouts in it, so the scan may have missed some of those.
func checkInPlace(parent *os.Root, name string, dir *os.Root) error {
	named, err := parent.Lstat(name)
	if err != nil {
		return err
	}
	listed, err := dir.Stat(".")
	if err != nil {
		return err
	}
	if !os.SameFile(named, listed) {
		return fs.ErrNotExist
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
