package connector

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"parley/internal/workspace/sandbox"
)

// cacheLasts is when a cache is erased. By then its day is long over, so nothing is reading it.
const cacheLasts = 48 * time.Hour

// cache keeps what a program downloaded as it started, for the same access on the same day. No sandbox sees the cache
// itself: each start gets a copy, and what a program does after its first call is never kept.
//
// A cache only saves time, so a program goes without one on any error.
type cache struct {
	// dir is the cache, and home the program's own folder.
	dir, home string
	// token is the person's token that the program has, or "".
	token    string
	restored bool
}

// openCache fills a home folder in which nothing runs yet.
func (l *Link) openCache(home, token string) *cache {
	if l.dialer.CacheDir == "" {
		return nil
	}
	eraseOld(l.dialer.CacheDir)
	name := l.key() + "-" + time.Now().UTC().Format(time.DateOnly)
	c := &cache{dir: filepath.Join(l.dialer.CacheDir, name), home: home, token: token}
	c.restored = copyDownloads(home, c.dir, "") == nil
	if !c.restored {
		for _, folder := range downloads {
			_ = sandbox.Erase(filepath.Join(home, folder)) // half a copy is worse than none
		}
	}
	_ = giveToOwner(home) // a program that cannot use the copy fails, and drops the cache
	return c
}

// giveToOwner gives all that is in a folder to the folder's owner, who is not the server's user if that is root.
func giveToOwner(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	})
}

func eraseOld(dir string) {
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLasts {
			_ = sandbox.Erase(filepath.Join(dir, entry.Name())) // the next start tries again
		}
	}
}

// save is for a program that has started, and has had no call.
func (c *cache) save() {
	if c == nil || c.restored {
		return
	}
	c.inNewFolder(func(part string) {
		if copyDownloads(part, c.home, c.token) == nil {
			_ = os.Rename(part, c.dir) // another start may have been first
		}
	})
}

// drop is for a program that has failed to start, in case the cache was the cause.
func (c *cache) drop() {
	if c == nil || !c.restored {
		return
	}
	c.inNewFolder(func(part string) {
		_ = os.Rename(c.dir, filepath.Join(part, "dropped")) // another start may have been first
	})
}

// inNewFolder lends an empty folder beside the cache, so that the cache comes and goes by one rename.
func (c *cache) inNewFolder(use func(part string)) {
	if os.MkdirAll(filepath.Dir(c.dir), 0o700) != nil {
		return
	}
	part, err := os.MkdirTemp(filepath.Dir(c.dir), "part-")
	if err != nil {
		return
	}
	use(part)
	_ = sandbox.Erase(part) // eraseOld takes what is left
}
