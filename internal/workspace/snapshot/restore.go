package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"parley/internal/lib/panics"
)

// Owner is the user and group id that restored files get. Zero leaves them the server's.
type Owner int

// Restore fills a tree whose Dir is empty, and in which nothing runs. After a failure the tree holds a part,
// so the caller restores into a folder of its own and moves the folder once it is whole.
func (t Tree) Restore(ctx context.Context, ref Ref, owner Owner) error {
	if ref.Base != "" {
		return fmt.Errorf("the snapshot holds only the changes to the base %q", ref.Base)
	}
	r, err := t.beginRestore(ctx, ref, owner)
	if err != nil {
		return err
	}
	return r.run(ref)
}

// beginRestore reads and checks the index.
func (t Tree) beginRestore(ctx context.Context, ref Ref, owner Owner) (*restoring, error) {
	entries, err := t.readIndex(ctx, ref.Index)
	if err != nil {
		return nil, err
	}
	r := &restoring{Tree: t, ctx: ctx, guard: spaceGuard{room: t.Room}, owner: owner, entries: entries}
	r.Layer = t.Layer || ref.Base != ""
	if err := r.check(ref); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return r, nil
}

func isDir(e entry) bool { return e.Mode.IsDir() }

func notInPack(e entry) bool { return !e.Mode.IsDir() && !e.hasContent() }

func (r *restoring) run(ref Ref) error {
	if err := r.each(slices.All(r.entries), isDir, r.mkdir); err != nil {
		return err
	}
	if err := r.unpackAll(ref.Packs); err != nil {
		return err
	}
	// Symbolic links come after the folders and files, so that no path can lead through one.
	if err := r.each(slices.All(r.entries), notInPack, r.create); err != nil {
		return err
	}
	if err := r.each(slices.Backward(r.entries), isDir, r.finish); err != nil {
		return err
	}
	return r.writeState(state{ref, r.entries})
}

type restoring struct {
	Tree
	ctx     context.Context
	guard   spaceGuard
	owner   Owner
	entries []entry
	byPath  map[string]*entry
	// packed counts the files that each pack must give.
	packed map[string]int
	// done has the entries that are not to be made: folders that a copy of the base has, and needless deletions.
	done map[string]bool
	// flat is set for a copy of a base, which lacks what is hidden and so needs none of an overlay's marks.
	flat bool
}

// restoreWidth is how many goroutines write one tree's files.
func restoreWidth() int { return min(runtime.GOMAXPROCS(0), 4) }

// check refuses an index that could name anything outside the tree, or that holds more than a capture takes.
func (r *restoring) check(ref Ref) error {
	r.byPath = make(map[string]*entry, len(r.entries))
	r.packed = map[string]int{}
	for _, p := range ref.Packs {
		r.packed[p.Name] = 0
	}
	room := int64(maxBytes)
	for i, e := range r.entries {
		if !r.hasPlace(e) || !r.canMake(e) {
			return fmt.Errorf("the entry %q has no place in the tree", e.Path)
		}
		r.byPath[e.Path] = &r.entries[i]
		if !e.hasContent() {
			continue
		}
		r.packed[e.Pack]++
		room -= e.dataSize()
		if room < 0 {
			return ErrTooBig
		}
	}
	return nil
}

// hasPlace reports whether an entry is one of the tree's folders, or has a new name in a folder that came before it.
func (r *restoring) hasPlace(e entry) bool {
	dir, name := path.Split(e.Path)
	if name == "" || name == "." || name == ".." || r.byPath[e.Path] != nil {
		return false
	}
	if dir == "" {
		return e.Mode.IsDir() && slices.Contains(r.Folders, name)
	}
	parent := r.byPath[strings.TrimSuffix(dir, "/")]
	return parent != nil && parent.Mode.IsDir()
}

// canMake reports whether an entry is of a kind that a capture takes, and its content is in the snapshot.
func (r *restoring) canMake(e entry) bool {
	if e.Holes < 0 || e.Holes > e.Size {
		return false
	}
	kind := e.Mode.Type()
	switch {
	case e.isDeletion():
		return r.Layer
	case e.Opaque:
		return r.Layer && kind == fs.ModeDir
	case !e.Mode.IsRegular():
		return kind == fs.ModeDir || kind == fs.ModeSymlink || kind == fs.ModeNamedPipe
	case e.Target != "":
		first := r.byPath[e.Target]
		return first != nil && first.Mode.IsRegular()
	}
	_, listed := r.packed[e.Pack]
	return listed || !e.hasContent()
}

func (r *restoring) each(order iter.Seq2[int, entry], wanted func(entry) bool, do func(*spot, *entry) error) error {
	at := &spot{cursor: cursor{dir: r.Dir}}
	defer at.close()
	for i, e := range order {
		if !wanted(e) {
			continue
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if err := at.move(e.Path); err != nil {
			return fmt.Errorf("restore %q: %w", e.Path, err)
		}
		if err := do(at, &r.entries[i]); err != nil {
			return fmt.Errorf("restore %q: %w", e.Path, err)
		}
	}
	return nil
}

func (r *restoring) unpackAll(packs []Object) error {
	unpacking, ctx := errgroup.WithContext(r.ctx)
	unpacking.SetLimit(restoreWidth())
	for _, pack := range packs {
		unpacking.Go(func() (err error) {
			defer panics.Recover(&err)
			return r.read(ctx, pack, func(content io.Reader) error { return r.unpack(pack.Name, content) })
		})
	}
	return unpacking.Wait()
}

func (r *restoring) unpack(pack string, content io.Reader) error {
	at := &spot{cursor: cursor{dir: r.Dir}}
	defer at.close()
	buffer := make([]byte, 128<<10)
	for left := r.packed[pack]; left > 0; {
		header, extents, err := readHeader(content)
		if err != nil {
			return fmt.Errorf("%w: %s lacks files: %w", ErrDamaged, pack, err)
		}
		length := lengthOf(extents)
		skip := padding(length)
		e := r.byPath[header.Name]
		if e != nil && e.Pack == pack && e.hasContent() && e.Size == header.Size && e.dataSize() == length {
			if err := r.unpackFile(at, e, content, extents, buffer); err != nil {
				return fmt.Errorf("restore %q: %w", e.Path, err)
			}
			left--
		} else {
			skip += length
		}
		if _, err := io.CopyN(io.Discard, content, skip); err != nil {
			return fmt.Errorf("%w: %s is cut short: %w", ErrDamaged, pack, err)
		}
	}
	return nil
}

func (r *restoring) unpackFile(at *spot, e *entry, content io.Reader, extents []extent, buffer []byte) error {
	if err := at.move(e.Path); err != nil {
		return err
	}
	f, err := at.createFile()
	if err != nil {
		return err
	}
	err = r.fill(f, e, content, extents, buffer)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return r.finish(at, e)
}

// fill writes a file's content. Long runs of zeros become holes too, since a pack may hold a hole as zeros.
func (r *restoring) fill(f *os.File, e *entry, content io.Reader, extents []extent, buffer []byte) error {
	sum := newContentSum()
	var written int64
	for _, x := range extents {
		for at := x.offset; at < x.end(); {
			piece := buffer[:min(x.end()-at, int64(len(buffer)))]
			if _, err := io.ReadFull(content, piece); err != nil {
				return err
			}
			if !allZero(piece) {
				if err := r.guard.take(max(int64(len(piece)), blockSize)); err != nil {
					return err
				}
				if _, err := f.WriteAt(piece, at); err != nil {
					return err
				}
				sum.add(at, piece)
				written = at + int64(len(piece))
			}
			at += int64(len(piece))
		}
	}
	e.Sum = sum.value()
	if written < e.Size {
		return f.Truncate(e.Size)
	}
	return nil
}

func (r *restoring) mkdir(at *spot, e *entry) error {
	if r.done[e.Path] {
		return nil
	}
	if err := r.guard.take(blockSize); err != nil {
		return err
	}
	if err := unix.Mkdirat(at.fd, at.name, 0o700); err != nil || !e.Opaque || r.flat {
		return err
	}
	return at.makeOpaque()
}

// create makes an entry that has no content.
func (r *restoring) create(at *spot, e *entry) error {
	if r.done[e.Path] || r.flat && e.isDeletion() {
		return nil
	}
	if err := r.guard.take(headerSize + int64(len(e.Target))); err != nil {
		return err
	}
	var err error
	switch {
	case e.isDeletion():
		err = at.makeWhiteout()
	case e.Mode.Type() == fs.ModeSymlink:
		err = unix.Symlinkat(e.Target, at.fd, at.name)
	case e.Mode.Type() == fs.ModeNamedPipe:
		err = unix.Mkfifoat(at.fd, at.name, 0o600)
	case e.Target == "":
		err = at.createEmptyFile()
	default:
		return r.link(at, e)
	}
	if err != nil {
		return err
	}
	return r.finish(at, e)
}

// link gives an earlier file another name.
func (r *restoring) link(at *spot, e *entry) error {
	first := &spot{cursor: cursor{dir: r.Dir}}
	defer first.close()
	if err := first.move(e.Target); err != nil {
		return err
	}
	if err := unix.Linkat(first.fd, first.name, at.fd, at.name, 0); err != nil {
		return err
	}
	if err := r.finish(at, e); err != nil {
		return err
	}
	// The new name has changed the file's stamp.
	r.byPath[e.Target].Stamp = e.Stamp
	return nil
}

// finish gives an entry its owner, mode and time, and notes its stamp.
func (r *restoring) finish(at *spot, e *entry) error {
	if r.owner != 0 {
		if err := unix.Fchownat(at.fd, at.name, int(r.owner), int(r.owner), unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
	}
	if e.Mode.Type() != fs.ModeSymlink {
		if err := unix.Fchmodat(at.fd, at.name, permissions(e.Mode), 0); err != nil {
			return err
		}
	}
	modified := unix.Timespec{Sec: e.modified().Unix(), Nsec: int64(e.modified().Nanosecond())}
	times := []unix.Timespec{modified, modified}
	if err := unix.UtimesNanoAt(at.fd, at.name, times, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if !e.Mode.IsRegular() {
		return nil
	}
	var st unix.Stat_t
	if err := unix.Fstatat(at.fd, at.name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	e.Stamp = stamp{st.Ino, st.Ctim.Nano()}
	return nil
}

func permissions(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	if mode&fs.ModeSticky != 0 {
		bits |= unix.S_ISVTX
	}
	if mode&fs.ModeSetgid != 0 {
		bits |= unix.S_ISGID
	}
	if mode&fs.ModeSetuid != 0 {
		bits |= unix.S_ISUID
	}
	return bits
}

// spot is an entry's place: its folder's descriptor, and its name there.
type spot struct {
	cursor
	folder *os.File
	fd     int
	name   string
}

func (s *spot) move(path string) error {
	before := s.root
	root, name, err := s.to(path)
	if err != nil {
		return err
	}
	s.name = name
	if root == before {
		return nil
	}
	s.folder.Close()
	s.folder, err = root.Open(".")
	s.fd = int(s.folder.Fd())
	return err
}

func (s *spot) close() {
	s.folder.Close()
	s.cursor.close()
}

func (s *spot) createEmptyFile() error {
	f, err := s.createFile()
	if err != nil {
		return err
	}
	return f.Close()
}

func (s *spot) createFile() (*os.File, error) {
	fd, err := unix.Openat(s.fd, s.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), s.name), nil
}
