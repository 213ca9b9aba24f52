package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// entry is one name in a sandbox's folder: a file, a folder, a link or a pipe.
type entry struct {
	// folder is the sandbox's folder on the host, and path leads from there. The folder itself has the path ".".
	folder, path string
	stat         unix.Statx_t
	// parent is open only while the entry is visited.
	parent *os.Root
}

func (e *entry) isDir() bool { return e.stat.Mode&unix.S_IFMT == unix.S_IFDIR }

func (e *entry) isRegular() bool { return e.stat.Mode&unix.S_IFMT == unix.S_IFREG }

// bytes is the disk space that the entry takes, in which holes do not count.
func (e *entry) bytes() int64 { return int64(e.stat.Blocks) * 512 }

// bornBetween reports whether the entry's inode was created in that time. No program can set a birth time, and a
// rename keeps it. It is false on a file system that records none.
func (e *entry) bornBetween(from, to time.Time) bool {
	born := timeOf(e.stat.Btime)
	return e.stat.Mask&unix.STATX_BTIME != 0 && born.After(from) && !born.After(to)
}

func timeOf(t unix.StatxTimestamp) time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }

// fileClock reads the clock that stamps files, which time.Now is not under testing/synctest. A file's stamp may lag
// behind it by a tick, but is never ahead.
func fileClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME, &now) // every Linux has this clock
	return time.Unix(now.Unix())
}

// walker visits folders whose content is hostile and may be changing. It follows no link.
type walker struct {
	// visit gets each entry after the entries inside it.
	visit func(*entry)
	// unlock opens the folders that the agent has locked, which would hide their files from a server that is not root.
	unlock bool
}

func (w walker) walk(folders []string) {
	for _, folder := range folders {
		parent, err := os.OpenRoot(filepath.Dir(folder))
		if err != nil {
			continue
		}
		if listing, err := parent.Open("."); err == nil {
			w.walkEntry(&entry{folder: folder, path: ".", parent: parent}, listing, filepath.Base(folder))
			listing.Close()
		}
		parent.Close()
	}
}

// walkEntry takes e's parent as a file too, since os.Root has no statx.
func (w walker) walkEntry(e *entry, listing *os.File, name string) {
	const wanted = unix.STATX_BASIC_STATS | unix.STATX_BTIME
	if unix.Statx(int(listing.Fd()), name, unix.AT_SYMLINK_NOFOLLOW, wanted, &e.stat) != nil {
		return
	}
	if e.isDir() {
		w.descend(e, name)
	}
	w.visit(e)
}

func (w walker) descend(e *entry, name string) {
	if w.unlock && e.stat.Mode&0o500 != 0o500 {
		defer unlock(e.parent, name, 0o500)()
	}
	// With the final dot, a pipe that has taken the folder's place is refused and not waited for.
	dir, err := e.parent.OpenRoot(name + "/.")
	if err != nil {
		return
	}
	defer dir.Close()
	listing, err := dir.Open(".")
	if err != nil {
		return
	}
	defer listing.Close()
	names, _ := listing.Readdirnames(0) // what is gone takes no space
	for _, name := range names {
		w.walkEntry(&entry{folder: e.folder, path: filepath.Join(e.path, name), parent: dir}, listing, name)
	}
}

// unlock gives the server the permissions that it needs on a path, until relock is called.
func unlock(root *os.Root, path string, needed fs.FileMode) (relock func()) {
	if os.Geteuid() == 0 {
		return func() {}
	}
	info, err := root.Stat(path)
	if err != nil || info.Mode()&needed == needed || root.Chmod(path, info.Mode()|needed) != nil {
		return func() {}
	}
	return func() { _ = root.Chmod(path, info.Mode()) } // the path may be gone
}
