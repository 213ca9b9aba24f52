package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file reads and writes the marks of an overlay that is mounted with userxattr. None of them needs root.

const (
	// deletionMode is the Mode of an entry that hides the base's. The kernel's whiteout is the character device 0/0.
	deletionMode = fs.ModeDevice | fs.ModeCharDevice

	opaqueAttribute   = "user.overlay.opaque"
	whiteoutAttribute = "user.overlay.whiteout"
	// The values of opaqueAttribute. A folder that holds whiteouts in the form of empty files is not opaque.
	isOpaque, hasFileWhiteouts = 'y', 'x'
)

func deletion(path string) entry { return entry{Path: path, Mode: deletionMode} }

func (e entry) isDeletion() bool { return e.Mode == deletionMode }

func isWhiteout(info fs.FileInfo) bool {
	return info.Mode().Type() == deletionMode && info.Sys().(*syscall.Stat_t).Rdev == 0
}

// opacityOf returns a folder's opaqueAttribute, or 0.
func opacityOf(folder *os.File) (byte, error) {
	var value [1]byte
	_, err := unix.Fgetxattr(int(folder.Fd()), opaqueAttribute, value[:])
	if err == nil || errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.ERANGE) {
		return value[0], nil
	}
	// The cause is not wrapped, since it could pass for a folder that is gone.
	return 0, fmt.Errorf("read %s: %s", opaqueAttribute, err.Error())
}

// isFileWhiteout recognises the other form of a whiteout: an empty file with an attribute.
func isFileWhiteout(dir *os.Root, name string) bool {
	info, err := dir.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() != 0 {
		return false
	}
	f, err := dir.OpenFile(name, unix.O_PATH, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = unix.Getxattr(fmt.Sprintf("/proc/self/fd/%d", f.Fd()), whiteoutAttribute, nil)
	return err == nil
}

func (s *spot) makeWhiteout() error { return unix.Mknodat(s.fd, s.name, unix.S_IFCHR, 0) }

func (s *spot) makeOpaque() error {
	folder, err := s.root.Open(s.name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Fsetxattr(int(folder.Fd()), opaqueAttribute, []byte{isOpaque}, 0)
}

// idleDeletions finds the deletions that hide nothing. A capture records one for whatever vanishes under it,
// and an overlay lists a whiteout as a name that cannot be opened if the folder has no part in the base.
func (r *restoring) idleDeletions(on Base) map[string]bool {
	// merged has the folders in which the base's entries show.
	merged := map[string]bool{".": true}
	idle := map[string]bool{}
	for _, e := range r.entries {
		if !e.isDeletion() && (!e.Mode.IsDir() || e.Opaque) {
			continue
		}
		var hides, isFolder bool
		if merged[path.Dir(e.Path)] {
			// No link is on the way, since each folder on it has been seen to be one.
			info, err := os.Lstat(filepath.Join(on.Dir, e.Path))
			// What cannot be looked up, as in a locked folder, may be there.
			hides = !errors.Is(err, fs.ErrNotExist)
			isFolder = hides && (err != nil || info.IsDir())
		}
		if e.isDeletion() {
			idle[e.Path] = !hides
		} else {
			merged[e.Path] = isFolder
		}
	}
	return idle
}
