package snapshot

import (
	"archive/tar"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// packSize is where a new pack begins. Packs are restored side by side.
	packSize = 16 << 20
	// Once there are more than maxSmall packs that hold less than smallPack, they are merged.
	smallPack, maxSmall = 64 << 10, 8
	// headerSize is a file's share of a tar besides its content.
	headerSize = 512
)

// Capture takes a snapshot, as far as this disk. The tree may then change; Upload finishes the work.
// If nothing has changed it returns the last snapshot.
func (t Tree) Capture(ctx context.Context) (_ Ref, err error) {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now); err != nil {
		return Ref{}, err
	}
	c := &capture{scanner: scanner{ctx: ctx, since: now.Nano()}, spool: spooler{tree: t}, at: cursor{dir: t.Dir}}
	defer func() {
		c.relock(&c.at)
		if c.at.close(); err != nil {
			c.spool.discard()
		}
	}()
	if err := c.scan(t); err != nil {
		return Ref{}, err
	}
	last := t.readState()
	ref := Ref{Packs: reuse(c.entries, last)}
	if last.ref.Index.Name != "" && slices.Equal(c.entries, last.entries) {
		return last.ref, nil
	}
	for c.advance() {
		pack, err := c.pack()
		if err != nil {
			return Ref{}, err
		}
		ref.Packs = append(ref.Packs, pack)
	}
	c.entries = slices.DeleteFunc(c.entries, func(e entry) bool { return c.vanished[e.Path] || e.Mode.IsRegular() && c.vanished[e.Target] })
	ref.Index, err = c.spool.write(".index", func(w io.Writer, _ string) error { return writeEntries(gob.NewEncoder(w), c.entries, false) })
	if err != nil {
		return Ref{}, err
	}
	return ref, t.writeState(state{ref, c.entries})
}

// reuse gives each unchanged file its earlier pack, unless that is no longer worth keeping, and lists those packs.
func reuse(entries []entry, last state) (packs []Object) {
	earlier := make(map[string]*entry, len(last.entries))
	for i, e := range last.entries {
		earlier[e.Path] = &last.entries[i]
	}
	used := map[string]int64{}
	for i, e := range entries {
		if was := earlier[e.Path]; was != nil && e.hasContent() && e.Stamp != (stamp{}) {
			if e.Pack = was.Pack; e == *was {
				entries[i] = e
				used[e.Pack] += e.Size + headerSize
			}
		}
	}
	packs = slices.DeleteFunc(slices.Clone(last.ref.Packs), func(p Object) bool { return used[p.Name] == 0 || used[p.Name] < p.Holds/2 })
	if large := slices.DeleteFunc(slices.Clone(packs), func(p Object) bool { return p.Holds < smallPack }); len(packs)-len(large) > maxSmall {
		packs = large
	}
	kept := map[string]bool{}
	for _, p := range packs {
		kept[p.Name] = true
	}
	for i, e := range entries {
		if !kept[e.Pack] {
			entries[i].Pack = ""
		}
	}
	return packs
}

// capture packs the files that have no pack yet.
type capture struct {
	scanner
	spool spooler
	at    cursor
	// next is the first entry that has not been looked at.
	next     int
	vanished map[string]bool
	buffer   []byte
}

// advance reports whether a file is left to pack.
func (c *capture) advance() bool {
	for ; c.next < len(c.entries); c.next++ {
		if e := c.entries[c.next]; e.hasContent() && e.Pack == "" {
			return true
		}
	}
	return false
}

func (c *capture) pack() (Object, error) {
	if c.buffer == nil {
		c.buffer, c.vanished = make([]byte, 64<<10), map[string]bool{}
	}
	var holds int64
	pack, err := c.spool.write(".tar.zst", func(w io.Writer, name string) error {
		archive := tar.NewWriter(w)
		for ; holds < packSize && c.advance(); c.next++ {
			e := &c.entries[c.next]
			f, err := c.open(e)
			if gone(err) {
				c.vanished[e.Path] = true
				continue
			}
			if err == nil {
				err = errors.Join(c.add(archive, e, f), f.Close())
			}
			if err != nil {
				return fmt.Errorf("pack %q: %w", e.Path, err)
			}
			if e.Size > 0 {
				e.Pack, holds = name, holds+e.Size+headerSize
			}
		}
		return archive.Close()
	})
	pack.Holds = holds
	return pack, err
}

// open opens an entry's file, and describes it afresh, since it may have changed.
func (c *capture) open(e *entry) (*os.File, error) {
	dir, name, err := c.at.to(e.Path)
	if err != nil {
		return nil, err
	}
	locked := e.Mode&0o400 == 0 && os.Geteuid() != 0
	if locked {
		if err := chmod(dir, name, e.Mode|0o400); err != nil {
			return nil, err
		}
	}
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if locked {
		err = f.Chmod(e.Mode)
	}
	info, statErr := f.Stat()
	if err = errors.Join(err, statErr); err == nil && !info.Mode().IsRegular() {
		err = fs.ErrNotExist
	} else if err == nil {
		if c.bytes += min(info.Size(), maxBytes+1) - e.Size; c.bytes > maxBytes {
			err = ErrTooBig
		}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	*e = c.describe(e.Path, info)
	return f, nil
}

func (c *capture) add(archive *tar.Writer, e *entry, f *os.File) error {
	err := archive.WriteHeader(&tar.Header{Name: e.Path, Size: e.Size, Mode: int64(e.Mode.Perm()), Format: tar.FormatGNU})
	for left := e.Size; left > 0 && err == nil; left -= int64(len(c.buffer)) {
		piece := c.buffer[:min(left, int64(len(c.buffer)))]
		n, readErr := io.ReadFull(f, piece)
		// A file that shrinks meanwhile is padded. Its stamp has changed, so the next capture has it right.
		clear(piece[n:])
		_, err = archive.Write(piece)
		err = errors.Join(err, ignoreEOF(readErr), c.ctx.Err())
	}
	return err
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
