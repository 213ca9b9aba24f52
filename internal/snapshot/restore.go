package snapshot

import (
	"archive/tar"
	"bytes"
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
	r := &restoring{Tree: t, owner: owner, entries: entries}
	if err := r.check(ref); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	// Symbolic links come last, so no path can lead through one.
	err = r.each(slices.All(entries), func(e entry) bool { return e.Mode.IsDir() }, func(at *spot, _ *entry) error { return at.mkdir() })
	if err != nil {
		return err
	}
	packs, unpacking := errgroup.WithContext(ctx)
	packs.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for _, pack := range ref.Packs {
		packs.Go(func() error {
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
			e.hasContent() && !listed:
			return fmt.Errorf("the entry %q has no place in the tree", e.Path)
		}
		if r.byPath[e.Path] = &r.entries[i]; e.hasContent() {
			r.packed[e.Pack]++
			if room -= e.Size; room < 0 {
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
	buffer, archive := make([]byte, 128<<10), tar.NewReader(content)
	for left := r.packed[pack]; left > 0; {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("%w: %s lacks files: %w", ErrDamaged, pack, err)
		}
		e := r.byPath[header.Name]
		if e == nil || e.Pack != pack || !e.hasContent() || e.Size != header.Size {
			continue
		}
		if err = at.move(e.Path); err == nil {
			err = at.write(archive, e.Size, buffer)
		}
		if err == nil {
			err = r.finish(at, e)
		}
		if err != nil {
			return fmt.Errorf("restore %q: %w", e.Path, err)
		}
		left--
	}
	return nil
}

// create makes an entry that has no content.
func (r *restoring) create(at *spot, e *entry) (err error) {
	switch {
	case e.Mode.Type() == fs.ModeSymlink:
		err = unix.Symlinkat(e.Target, at.fd, at.name)
	case e.Mode.Type() == fs.ModeNamedPipe:
		err = unix.Mkfifoat(at.fd, at.name, 0o600)
	case e.Target == "":
		err = at.write(nil, 0, nil)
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
	modified := unix.NsecToTimespec(e.Modified)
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

func (s *spot) mkdir() error { return unix.Mkdirat(s.fd, s.name, 0o700) }

// write makes a file. Long runs of zeros become holes, so that a sparse file does not fill the disk.
func (s *spot) write(content io.Reader, size int64, buffer []byte) error {
	fd, err := unix.Openat(s.fd, s.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), s.name)
	for done := int64(0); done < size && err == nil; done += int64(len(buffer)) {
		piece := buffer[:min(size-done, int64(len(buffer)))]
		_, err = io.ReadFull(content, piece)
		if hole := done+int64(len(piece)) < size && piece[0] == 0 && bytes.Equal(piece[1:], piece[:len(piece)-1]); err == nil && !hole {
			_, err = f.WriteAt(piece, done)
		}
	}
	return errors.Join(err, f.Close())
}
