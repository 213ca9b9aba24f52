package disk

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// File is a file in a sandbox, with the disk space that it takes. Path begins with the name of the sandbox's folder.
type File struct {
	Path  string
	Bytes int64

	folder, within string
}

// usage is the disk space that a sandbox's folders take. Holes do not count, and a file with several names counts once.
type usage struct {
	total int64
	// written is the part of total that has changed since a given time, and recent lists those files.
	written int64
	recent  []File
}

type measuring struct {
	usage
	since  time.Time
	folder string
	inodes map[uint64]bool
}

// measure walks folders whose content is hostile and may be changing. It follows no link.
func measure(folders []string, since time.Time) usage {
	m := &measuring{since: since, inodes: map[uint64]bool{}}
	for _, folder := range folders {
		parent, err := os.OpenRoot(filepath.Dir(folder))
		if err != nil {
			continue
		}
		m.folder = folder
		m.visit(parent, filepath.Base(folder), ".")
		parent.Close()
	}
	return m.usage
}

func (m *measuring) visit(parent *os.Root, name, path string) {
	info, err := parent.Lstat(name)
	if err != nil {
		return
	}
	stat := info.Sys().(*syscall.Stat_t)
	bytes := stat.Blocks * 512
	counted := m.inodes[stat.Ino]
	if stat.Nlink > 1 && !info.IsDir() {
		m.inodes[stat.Ino] = true
	}
	// The time of the last change is used because no program can set it back.
	recent := !time.Unix(stat.Ctim.Unix()).Before(m.since)
	if !counted {
		m.total += bytes
	}
	if recent && !counted {
		m.written += bytes
	}
	if recent && info.Mode().IsRegular() {
		shown := filepath.Join(filepath.Base(m.folder), path)
		m.recent = append(m.recent, File{Path: shown, Bytes: bytes, folder: m.folder, within: path})
	}
	if info.IsDir() {
		m.descend(parent, name, path, info.Mode())
	}
}

func (m *measuring) descend(parent *os.Root, name, path string, mode fs.FileMode) {
	// A folder that the agent has locked would hide its files from a server that is not root.
	if mode&0o500 != 0o500 && os.Geteuid() != 0 && parent.Chmod(name, mode|0o500) == nil {
		defer func() { _ = parent.Chmod(name, mode) }() // the folder may be gone
	}
	// With the final dot, a pipe that has taken the folder's place is refused and not waited for.
	dir, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".") // what is gone takes no space
	for _, entry := range entries {
		m.visit(dir, entry.Name(), filepath.Join(path, entry.Name()))
	}
}

// trim removes the largest recent files until at most a tenth of what was written is left. Small files, such as
// edits to source code, stay. Nothing may be running in the folders.
func (u usage) trim() (removed []File) {
	files := slices.SortedStableFunc(slices.Values(u.recent), func(a, b File) int { return cmp.Compare(b.Bytes, a.Bytes) })
	left := u.written
	for _, f := range files {
		if left <= u.written/10 || f.Bytes == 0 {
			break
		}
		if freed, ok := f.remove(); ok {
			left -= freed
			removed = append(removed, f)
		}
	}
	return removed
}

// remove frees nothing while the file has another name.
func (f File) remove() (freed int64, ok bool) {
	root, err := os.OpenRoot(f.folder)
	if err != nil {
		return 0, false
	}
	defer root.Close()
	dir := filepath.Dir(f.within)
	if info, err := root.Stat(dir); err == nil && info.Mode()&0o300 != 0o300 && root.Chmod(dir, info.Mode()|0o300) == nil {
		defer func() { _ = root.Chmod(dir, info.Mode()) }() // it worked a moment ago
	}
	info, err := root.Lstat(f.within)
	if err != nil || root.Remove(f.within) != nil {
		return 0, false
	}
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return 0, true
	}
	return f.Bytes, true
}
