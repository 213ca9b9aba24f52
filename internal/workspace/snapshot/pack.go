package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// packRest packs the files that have no pack yet.
func (c *capture) packRest() (packs []Object, _ error) {
	// The scan's count was an estimate.
	c.bytes = 0
	for _, e := range c.entries {
		if e.Pack != "" {
			c.bytes += e.dataSize()
		}
	}
	for c.advance() {
		pack, err := c.pack()
		if err != nil {
			return nil, err
		}
		packs = append(packs, pack)
	}
	return packs, nil
}

// advance moves next to a file that is left to pack, and reports whether there is one.
func (c *capture) advance() bool {
	for ; c.next < len(c.entries); c.next++ {
		if e := c.entries[c.next]; e.hasContent() && e.Pack == "" {
			return true
		}
	}
	return false
}

func (c *capture) pack() (Object, error) {
	var holds int64
	pack, err := c.spool.write(".tar.zst", func(w io.Writer, name string) error {
		for holds < packSize && c.advance() {
			e := &c.entries[c.next]
			c.next++
			f, extents, err := c.open(e)
			if gone(err) {
				c.vanished[e.Path] = true
				continue
			}
			if err != nil {
				return fmt.Errorf("pack %q: %w", e.Path, err)
			}
			err = c.add(w, e, f, extents)
			f.Close()
			if err != nil {
				return fmt.Errorf("pack %q: %w", e.Path, err)
			}
			if e.Size > 0 {
				e.Pack = name
				holds += e.dataSize() + headerSize
			}
		}
		return writeEnd(w)
	})
	pack.Holds = holds
	return pack, err
}

func (c *capture) add(pack io.Writer, e *entry, f *os.File, extents []extent) error {
	if e.dataSize() > maxBytes-c.bytes {
		return ErrTooBig
	}
	c.bytes += e.dataSize()
	if err := writeHeader(pack, e, extents); err != nil {
		return err
	}
	if err := c.copyData(pack, e, f, extents); err != nil {
		return err
	}
	return writePadding(pack, e.dataSize())
}

// hash describes an entry afresh, with its Sum.
func (c *capture) hash(e *entry) error {
	f, extents, err := c.open(e)
	if err != nil {
		return err
	}
	defer f.Close()
	if e.dataSize() > maxBytes {
		return ErrTooBig
	}
	return c.copyData(io.Discard, e, f, extents)
}

// open opens an entry's file, and describes it afresh, since it may have changed.
func (c *capture) open(e *entry) (*os.File, []extent, error) {
	dir, name, err := c.at.to(e.Path)
	if err != nil {
		return nil, nil, err
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, nil, err
	}
	locked := info.Mode().IsRegular() && info.Mode()&0o400 == 0 && os.Geteuid() != 0
	if locked {
		if err := chmod(dir, name, info.Mode()|0o400); err != nil {
			return nil, nil, err
		}
	}
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrPermission) && !isFile(dir, name) {
		// A whiteout has taken the file's place.
		return nil, nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, nil, err
	}
	if locked {
		if err := f.Chmod(info.Mode()); err != nil {
			f.Close()
			return nil, nil, err
		}
	}
	extents, err := c.describeOpen(e, f)
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, extents, nil
}

func isFile(dir *os.Root, name string) bool {
	info, err := dir.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

func (c *capture) describeOpen(e *entry, f *os.File) ([]extent, error) {
	// This comes before the times are read, since a writer that comes later changes them.
	hadWriter := mayHaveWriter(f)
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	extents, err := extentsOf(f, info.Size())
	if err != nil {
		// The cause is not wrapped, since it could pass for a file that is gone.
		return nil, fmt.Errorf("find its holes: %s", err.Error())
	}
	*e = c.describe(e.Path, info)
	e.Holes = e.Size - lengthOf(extents)
	e.HadWriter = hadWriter
	return extents, nil
}

// copyData writes a file's extents, and notes its Sum.
func (c *capture) copyData(to io.Writer, e *entry, f *os.File, extents []extent) error {
	sum := newContentSum()
	for _, x := range extents {
		for at := x.offset; at < x.end(); {
			piece := c.buffer[:min(x.end()-at, int64(len(c.buffer)))]
			if err := c.pace.work(max(int64(len(piece)), blockSize)); err != nil {
				return err
			}
			n, err := f.ReadAt(piece, at)
			if ignoreEOF(err) != nil {
				return err
			}
			// A file that shrinks meanwhile is padded. Its stamp has changed, so the next capture has it right.
			clear(piece[n:])
			sum.add(at, piece)
			if _, err := to.Write(piece); err != nil {
				return err
			}
			at += int64(len(piece))
		}
	}
	e.Sum = sum.value()
	return nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
