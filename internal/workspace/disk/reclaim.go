package disk

import (
	"os"
	"path/filepath"
	"regexp"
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

// smallestHeapShare divides the reserve to give the least growth that is worth removing.
const smallestHeapShare = 8

// reclaiming takes back some of what a stopped sandbox has added since its baseline.
type reclaiming struct {
	sandbox Sandbox
	from    baseline
	scarce  resource
	// saved is the sandbox's SavedSizes. A file that takes the place of one may be larger by up to editBytes.
	saved     map[string]int64
	editBytes int64
	// base is the sandbox's Base, or nil.
	base *os.Root
	// free adds up what has been freed, since some file systems report that only later.
	free, reserve int64
}

// growth is a new inode, or what has been added to the end of an earlier file.
type growth struct {
	// names are the inode's names, and links is how many it has on the disk.
	names []name
	links int
	size  amount
	// writtenAt is when a file was last changed, or a folder was made.
	writtenAt time.Time
	// was is nil for a new inode.
	was *earlier
}

// name is a path from one of the sandbox's host folders.
type name struct {
	folder, path string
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
		saved: sandbox.SavedSizes(), editBytes: space.reserve().bytes / smallestHeapShare,
		free: space.free().of(scarce), reserve: space.reserve().of(scarce),
	}
	if sandbox.Base != "" {
		base, err := os.OpenRoot(sandbox.Base)
		if err != nil {
			// Without the base, nothing can be told to be new.
			return nil
		}
		defer base.Close()
		r.base = base
	}
	var removed []Removal
	for _, large := range []int64{r.reserve / 2, r.reserve / smallestHeapShare} {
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
	if e.path == "." || r.protected(e) || r.isEdit(e) {
		return nil
	}
	if g, ofBase := r.layerGrowthAt(e); ofBase {
		return g
	}
	if first := linked[e.stat.Ino]; first != nil {
		first.names = append(first.names, name{e.folder, e.path})
		return nil
	}
	g := &growth{names: []name{{e.folder, e.path}}, size: r.from.growthOf(e), writtenAt: timeOf(e.stat.Ctime)}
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

// isEdit recognises a finished turn's file that has been saved anew, as `sed -i` does, and so has a new inode.
func (r *reclaiming) isEdit(e *entry) bool {
	was, saved := r.saved[e.pathFromTop()]
	return saved && r.from.isNew(e) && e.bytes() <= was+r.editBytes
}

// unfinishedObject matches the path at which git writes a pack or an object until that is whole.
var unfinishedObject = regexp.MustCompile(`/objects/(pack/tmp_(pack|idx|rev)|([0-9a-f]{2}/)?tmp_obj)_\w+$`)

// protected reports whether an entry is in a git folder, or in one of the sandbox's Protected folders.
func (r *reclaiming) protected(e *entry) bool {
	if slices.Contains(strings.Split(e.path, "/"), ".git") && !unfinishedObject.MatchString(e.path) {
		return true
	}
	path := filepath.Join(e.folder, e.path) + "/"
	return slices.ContainsFunc(r.sandbox.Protected, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// shrink takes back a heap's growths until twice the reserve is free, so that the next turns have room to work.
func (r *reclaiming) shrink(h heap) Removal {
	first := h.growths[0]
	removal := Removal{Kind: NewFilesInFolder, Path: filepath.Join(filepath.Base(first.names[0].folder), h.at)}
	if first.was != nil {
		removal.Kind = EndOfFile
	} else if len(h.growths) == 1 && first.names[0].path == h.at {
		removal.Kind = NewFile
	}
	for _, g := range h.growths {
		if r.free >= 2*r.reserve {
			break
		}
		if g.takeBack() {
			r.free += g.size.of(r.scarce)
			removal.Files++
			removal.Bytes += g.size.bytes
		}
	}
	return removal
}

// takeBack reports whether the growth's room is free again.
func (g *growth) takeBack() bool {
	if g.was != nil {
		return g.names[0].cutBack(*g.was)
	}
	if len(g.names) < g.links {
		// The file has another name, which is protected.
		return false
	}
	file := g.names[0].openToEmpty()
	defer file.Close()
	for _, n := range g.names {
		if n.remove() != nil {
			return false
		}
	}
	// An overlay that is still mounted keeps a removed file's blocks.
	_ = file.Truncate(0) // otherwise they are freed when the sandbox is closed
	return true
}

// openToEmpty returns nil unless the name is that of a regular file which can be written.
func (n name) openToEmpty() *os.File {
	root, err := os.OpenRoot(n.folder)
	if err != nil {
		return nil
	}
	defer root.Close()
	if info, err := root.Lstat(n.path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	defer unlock(root, n.path, 0o200)()
	f, _ := root.OpenFile(n.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	return f
}

func (n name) remove() error {
	root, err := os.OpenRoot(n.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	relock := unlock(root, filepath.Dir(n.path), 0o300)
	defer relock()
	return root.Remove(n.path)
}

// cutBack gives a file its earlier length, unless that would break what it held.
func (n name) cutBack(was earlier) bool {
	root, err := os.OpenRoot(n.folder)
	if err != nil {
		return false
	}
	defer root.Close()
	f, err := root.OpenFile(n.path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	if fingerprintOf(f, was.length).updatedInPlace(was.head) {
		return false
	}
	return f.Truncate(was.length) == nil
}
