package disk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Removal is room that was taken back from a sandbox.
type Removal struct {
	Kind RemovalKind
	// Path begins with the name of the sandbox's folder.
	Path string
	// Files counts what was removed from a folder.
	Files int
	Bytes int64
}

// RemovalKind says what was done at a Removal's path.
type RemovalKind int

const (
	// NewFile means that a file was removed.
	NewFile RemovalKind = iota
	// NewFilesInFolder means that the newest files in a folder were removed.
	NewFilesInFolder
	// EndOfFile means that an earlier file was cut back to the length that it had.
	EndOfFile
)

// reclaiming takes back some of what a stopped sandbox has added since its baseline.
type reclaiming struct {
	sandbox Sandbox
	from    baseline
	scarce  resource
	// free adds up what has been freed, since some file systems report that only later.
	free, reserve int64
}

// growth is a new inode, or what has been added to the end of an earlier file.
type growth struct {
	folder string
	// paths are the inode's names, and links is how many it has on the disk.
	paths []string
	links int
	size  amount
	// writtenAt is when a file was last changed, or a folder was made.
	writtenAt time.Time
	// was is nil for a new inode.
	was *earlier
}

// heap is one large growth, or the small ones under one folder, newest first.
type heap struct {
	// at leads from the host folder of the growths.
	at      string
	growths []*growth
}

// reclaim frees room until the other conversations can carry on. Nothing may be running in the sandbox.
//
// What filled the disk is both large and the last thing to be written. So the newest large heap goes first, and the
// few files of a folder that has hardly grown, such as source code, stay.
func reclaim(sandbox Sandbox, from baseline, space Space, scarce resource) []Removal {
	r := &reclaiming{
		sandbox: sandbox, from: from, scarce: scarce,
		free: space.free().of(scarce), reserve: space.reserve().of(scarce),
	}
	var removed []Removal
	for _, large := range []int64{r.reserve / 2, r.reserve / 8} {
		if r.free >= r.reserve {
			break
		}
		for _, h := range r.findHeaps(large) {
			if r.free >= r.reserve {
				break
			}
			if removal := r.shrink(h); removal.Files > 0 {
				removed = append(removed, removal)
			}
		}
	}
	return removed
}

// findHeaps lists the heaps of at least the given size, newest first. A small growth belongs to the deepest folder
// that has gathered enough of them.
func (r *reclaiming) findHeaps(large int64) []heap {
	var heaps []heap
	linked := map[uint64]*growth{}
	// gathered has the small growths under each folder whose walk is not over.
	gathered := map[string][]*growth{}
	walker{unlock: true, visit: func(e *entry) {
		small := gathered[e.path]
		delete(gathered, e.path)
		g := r.growthAt(e, linked)
		switch {
		case g == nil:
		case !e.isDir() && g.size.of(r.scarce) >= large:
			heaps = append(heaps, heap{at: e.path, growths: []*growth{g}})
		case g.was == nil:
			// An earlier file that has grown a little was edited, and is never cut.
			small = append(small, g)
		}
		if e.isDir() && sizeOf(small).of(r.scarce) >= max(large, 1) {
			// The sort is stable, so a folder stays after the files that were made in it in the same tick.
			slices.SortStableFunc(small, newestFirst)
			heaps = append(heaps, heap{at: e.path, growths: small})
		} else if e.path != "." {
			parent := filepath.Dir(e.path)
			gathered[parent] = append(gathered[parent], small...)
		}
	}}.walk(r.sandbox.Folders)
	slices.SortStableFunc(heaps, func(a, b heap) int { return newestFirst(a.growths[0], b.growths[0]) })
	return heaps
}

func newestFirst(a, b *growth) int { return b.writtenAt.Compare(a.writtenAt) }

func sizeOf(growths []*growth) (size amount) {
	for _, g := range growths {
		size = size.plus(g.size)
	}
	return size
}

// growthAt returns nil if the entry has nothing that may be removed, or is a further name of a growth in linked.
func (r *reclaiming) growthAt(e *entry, linked map[uint64]*growth) *growth {
	if e.path == "." || r.protected(e) {
		return nil
	}
	if first := linked[e.stat.Ino]; first != nil {
		first.paths = append(first.paths, e.path)
		return nil
	}
	g := &growth{folder: e.folder, paths: []string{e.path}, size: r.from.growthOf(e), writtenAt: timeOf(e.stat.Ctime)}
	if !r.from.isNew(e) {
		was, counted := r.from.census[e.stat.Ino]
		if !counted || !e.isRegular() || int64(e.stat.Size) <= was.length {
			return nil
		}
		g.was = &was
	}
	if e.isDir() {
		g.writtenAt = timeOf(e.stat.Btime)
	} else if e.stat.Nlink > 1 {
		g.links = int(e.stat.Nlink)
		linked[e.stat.Ino] = g
	}
	return g
}

// protected reports whether an entry is in a git folder, or in one of the sandbox's Protected folders.
func (r *reclaiming) protected(e *entry) bool {
	// git writes a pack or an object under such a name until it is whole.
	unfinished := strings.HasPrefix(filepath.Base(e.path), "tmp_")
	if slices.Contains(strings.Split(e.path, "/"), ".git") && !unfinished {
		return true
	}
	path := filepath.Join(e.folder, e.path) + "/"
	return slices.ContainsFunc(r.sandbox.Protected, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// shrink takes back a heap's growths until twice the reserve is free, so that the next turns have room to work.
func (r *reclaiming) shrink(h heap) Removal {
	first := h.growths[0]
	removal := Removal{Kind: NewFilesInFolder, Path: filepath.Join(filepath.Base(first.folder), h.at)}
	if first.was != nil {
		removal.Kind = EndOfFile
	} else if len(h.growths) == 1 && first.paths[0] == h.at {
		removal.Kind = NewFile
	}
	root, err := os.OpenRoot(first.folder)
	if err != nil {
		return removal
	}
	defer root.Close()
	for _, g := range h.growths {
		if r.free >= 2*r.reserve {
			break
		}
		if g.takeBack(root) {
			r.free += g.size.of(r.scarce)
			removal.Files++
			removal.Bytes += g.size.bytes
		}
	}
	return removal
}

// takeBack reports whether the growth's room is free again.
func (g *growth) takeBack(root *os.Root) bool {
	if g.was != nil {
		return cutBack(root, g.paths[0], *g.was)
	}
	if len(g.paths) < g.links {
		// The file has another name, which is protected.
		return false
	}
	for _, path := range g.paths {
		relock := unlock(root, filepath.Dir(path), 0o300)
		err := root.Remove(path)
		relock()
		if err != nil {
			return false
		}
	}
	return true
}

// cutBack gives a file its earlier length, unless that would break what it held.
func cutBack(root *os.Root, path string, was earlier) bool {
	f, err := root.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	if fingerprintOf(f, was.length).updatedInPlace(was.head) {
		return false
	}
	return f.Truncate(was.length) == nil
}
