package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"parley/internal/lib/panics"
)

// Owner is the user and group id that restored files get. Zero leaves them the server's.
type Owner int

// Restore fills a tree whose Dir is empty, and in which nothing runs. After a failure it holds a part,
// so the caller restores into a place of its own and moves that once it is whole.
func (t Tree) Restore(ctx context.Context, ref Ref, owner Owner) error {
	entries, err := t.readIndex(ctx, ref.Index)
	if err != nil {
		return err
	}
	r := &restoring{Tree: t, ctx: ctx, owner: owner, entries: entries}
	r.guard.room = t.Room
	if err := r.check(ref); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	// Symbolic links come last, so no path can lead through one.
	err = r.each(slices.All(entries), func(e entry) bool { return e.Mode.IsDir() }, r.mkdir)
	if err != nil {
		return err
	}
	packs, unpacking := errgroup.WithContext(ctx)
	packs.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for _, pack := range ref.Packs {
		packs.Go(func() (err error) {
			defer panics.Recover(&err)
			return t.read(unpacking, pack, func(content io.Reader) error { return r.unpack(pack.Name, content) })
		})
	}
	if err := packs.Wait(); err != nil {
		return err
	}
	if err := r.each(slices.All(entries), func(e entry) bool { return !e.Mode.IsDir() && !e.hasContent() }, r.create); err != nil {
		return err
	}
	if err := r.each(slices.Backward(entries), func(e entry) bool { return e.Mode.IsDir() }, r.finish); err != nil {
		return err
	}
	return t.writeState(state{ref, entries})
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
}

// check refuses an index that could name anything outside the tree, or that holds more than a capture takes.
func (r *restoring) check(ref Ref) error {
	r.byPath, r.packed = make(map[string]*entry, len(r.entries)), map[string]int{}
	for _, p := range ref.Packs {
		r.packed[p.Name] = 0
	}
	room := int64(maxBytes)
	for i, e := range r.entries {
		dir, name := path.Split(e.Path)
		parent, first := r.byPath[dir[:max(len(dir)-1, 0)]], r.byPath[e.Target]
		_, listed := r.packed[e.Pack]
		switch kind := e.Mode.Type(); {
		case dir == "" && (!e.Mode.IsDir() || !slices.Contains(r.Folders, name)),
			dir != "" && (parent == nil || !parent.Mode.IsDir()),
			name == "" || name == "." || name == ".." || r.byPath[e.Path] != nil,
			kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink && kind != fs.ModeNamedPipe,
			kind == 0 && e.Target != "" && (first == nil || !first.Mode.IsRegular()),
			e.hasContent() && !listed,
			e.Holes < 0 || e.Holes > e.Size:
			return fmt.Errorf("the entry %q has no place in the tree", e.Path)
		}
		if r.byPath[e.Path] = &r.entries[i]; e.hasContent() {
			r.packed[e.Pack]++
			if room -= e.dataSize(); room < 0 {
				return ErrTooBig
			}
		}
	}
	return nil
}

func (r *restoring) each(order func(func(int, entry) bool), wanted func(entry) bool, do func(*spot, *entry) error) error {
	at := &spot{cursor: cursor{dir: r.Dir}}
	defer at.close()
	for i, e := range order {
		if !wanted(e) {
			continue
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
		err := at.move(e.Path)
		if err == nil {
			err = do(at, &r.entries[i])
		}
		if err != nil {
			return fmt.Errorf("restore %q: %w", e.Path, err)
		}
	}
	return nil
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

func (r *restoring) mkdir(at *spot, _ *entry) error {
	if err := r.guard.take(blockSize); err != nil {
		return err
	}
	return unix.Mkdirat(at.fd, at.name, 0o700)
}

// create makes an entry that has no content.
func (r *restoring) create(at *spot, e *entry) (err error) {
	if err := r.guard.take(headerSize + int64(len(e.Target))); err != nil {
		return err
	}
	switch {
	case e.Mode.Type() == fs.ModeSymlink:
		err = unix.Symlinkat(e.Target, at.fd, at.name)
	case e.Mode.Type() == fs.ModeNamedPipe:
		err = unix.Mkfifoat(at.fd, at.name, 0o600)
	case e.Target == "":
		var f *os.File
		f, err = at.createFile()
		if err == nil {
			err = f.Close()
		}
	default:
		first := &spot{cursor: cursor{dir: r.Dir}}
		defer first.close()
		if err = first.move(e.Target); err == nil {
			err = unix.Linkat(first.fd, first.name, at.fd, at.name, 0)
		}
		defer func() { r.byPath[e.Target].Stamp = e.Stamp }()
	}
	if err != nil {
		return err
	}
	return r.finish(at, e)
}

// finish gives an entry its owner, mode and time, and notes its stamp.
func (r *restoring) finish(at *spot, e *entry) (err error) {
	if r.owner != 0 {
		err = unix.Fchownat(at.fd, at.name, int(r.owner), int(r.owner), unix.AT_SYMLINK_NOFOLLOW)
	}
	if e.Mode.Type() != fs.ModeSymlink {
		err = errors.Join(err, unix.Fchmodat(at.fd, at.name, permissions(e.Mode), 0))
	}
	modified := unix.Timespec{Sec: e.modified().Unix(), Nsec: int64(e.modified().Nanosecond())}
	err = errors.Join(err, unix.UtimesNanoAt(at.fd, at.name, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW))
	if e.Mode.IsRegular() {
		var st unix.Stat_t
		err = errors.Join(err, unix.Fstatat(at.fd, at.name, &st, unix.AT_SYMLINK_NOFOLLOW))
		e.Stamp = stamp{st.Ino, st.Ctim.Nano()}
	}
	return err
}

func permissions(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&special != 0 {
			bits |= unix.S_ISVTX << i
		}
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

func (s *spot) move(path string) (err error) {
	before := s.root
	var root *os.Root
	if root, s.name, err = s.to(path); err != nil || root == before {
		return err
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

func (s *spot) createFile() (*os.File, error) {
	fd, err := unix.Openat(s.fd, s.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), s.name), nil
}
