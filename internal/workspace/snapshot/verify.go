package snapshot

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
)

// Progress is how far an object has been checked. Writing the object's next bytes to it takes it further.
type Progress struct {
	Size int64
	CRC  uint32
}

func (p *Progress) Write(data []byte) (int, error) {
	p.Size += int64(len(data))
	p.CRC = crc32.Update(p.CRC, castagnoli(), data)
	return len(data), nil
}

// Check returns ErrDamaged unless what was written is the whole object.
func (p *Progress) Check(o Object) error {
	if p.Size != o.Size || p.CRC != o.CRC {
		return fmt.Errorf("%w: %s does not have its checksum", ErrDamaged, o.Name)
	}
	return nil
}

func missing(o Object) error { return fmt.Errorf("%w: %s", ErrMissing, o.Name) }

// Verify reads a stored object from where progress stands. It returns ErrDamaged if the object is not what was stored.
// After any other failure, such as the end of ctx, a later call can go on with the same progress.
func Verify(ctx context.Context, blobs BlobStore, group string, o Object, progress *Progress) error {
	if progress.Size >= o.Size {
		return progress.Check(o)
	}
	stored, err := blobs.GetFrom(ctx, group, o.Name, progress.Size)
	if errors.Is(err, fs.ErrNotExist) {
		return missing(o)
	}
	if err != nil {
		return err
	}
	defer stored.Close()
	rest := io.LimitReader(stored, o.Size-progress.Size+1)
	if _, err := io.Copy(progress, interruptible{ctx, rest}); err != nil {
		return fmt.Errorf("read %s: %w", o.Name, err)
	}
	return progress.Check(o)
}

// Position is how far a list of objects has been checked: up to the named one, and Progress into that.
type Position struct {
	Object string
	Progress
}

// VerifyAll verifies objects in order from a position, each in the first blob store that has it. After a failure, at
// names the object that failed, unless nothing at all was read.
func VerifyAll(ctx context.Context, stores Stores, group string, objects []Object, at *Position) error {
	first := slices.IndexFunc(objects, func(o Object) bool { return o.Name == at.Object })
	if first < 0 {
		first, *at = 0, Position{}
	}
	for i := first; i < len(objects); i++ {
		if i > first {
			*at = Position{Object: objects[i].Name}
		}
		var err error
		for _, blobs := range stores {
			err = Verify(ctx, blobs, group, objects[i], &at.Progress)
			if !errors.Is(err, ErrMissing) {
				break
			}
		}
		if at.Size > 0 {
			at.Object = objects[i].Name
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Damaged reads all of a stored snapshot, and lists the parts that are not what was stored.
func (t Tree) Damaged(ctx context.Context, ref Ref) (damaged []Object, _ error) {
	for _, o := range ref.Objects() {
		err := Verify(ctx, t.Blobs, t.Group, o, &Progress{})
		if errors.Is(err, ErrDamaged) {
			damaged = append(damaged, o)
		} else if err != nil {
			return nil, err
		}
	}
	return damaged, nil
}

// Mend captures the same snapshot as ref, with its damaged parts made anew from the tree. Upload finishes the work.
// The tree may have changed since: Mend fails with ErrDamaged if it no longer has what those parts held.
func (t Tree) Mend(ctx context.Context, ref Ref, damaged []Object) (Ref, error) {
	last := t.readState()
	wanted := last.entries
	if last.ref.Index != ref.Index {
		var err error
		wanted, err = t.readIndex(ctx, ref.Index)
		if err != nil {
			return Ref{}, err
		}
	}
	sound := slices.DeleteFunc(slices.Clone(ref.Packs), func(p Object) bool { return slices.Contains(damaged, p) })
	return t.withCapture(ctx, func(c *capture) (Ref, error) {
		added, err := c.repack(wanted, damaged, last)
		if err != nil {
			return Ref{}, err
		}
		mended, err := c.writeIndex(append(sound, added...))
		if err != nil || last.ref.Index != ref.Index {
			return mended, err
		}
		return mended, t.writeState(state{mended, c.entries})
	})
}

// repack makes wanted the capture's entries, with new packs for the files in the damaged ones.
func (c *capture) repack(wanted []entry, damaged []Object, last state) ([]Object, error) {
	lost := map[string]bool{}
	for _, o := range damaged {
		lost[o.Name] = true
	}
	changedSince := func(e entry) error { return fmt.Errorf("%w, and %q has changed since", ErrDamaged, e.Path) }
	// Only the last capture has sums. A file in the same pack there has the same content.
	known := last.byPath()
	c.entries = slices.Clone(wanted)
	for i, e := range wanted {
		if !lost[e.Pack] {
			continue
		}
		if known[e.Path] == nil || known[e.Path].Pack != e.Pack {
			return nil, changedSince(e)
		}
		c.entries[i].Pack = ""
	}
	added, err := c.packRest()
	if err != nil {
		return nil, err
	}
	for i, e := range wanted {
		if !lost[e.Pack] {
			continue
		}
		found := c.entries[i]
		if c.vanished[e.Path] || found.Size != e.Size || found.Sum != known[e.Path].Sum {
			return nil, changedSince(e)
		}
		e.Pack, e.Holes = found.Pack, found.Holes
		c.entries[i] = e
	}
	return added, nil
}

// Download writes a stored object to a local file, and checks it on the way.
func (t Tree) Download(ctx context.Context, o Object, to *os.File) error {
	if t.Room != nil && t.Room() < o.Size {
		return ErrNoRoom
	}
	stored, err := t.Blobs.Get(ctx, t.Group, o.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return missing(o)
	}
	if err != nil {
		return err
	}
	defer stored.Close()
	var found Progress
	out := io.MultiWriter(guardedWriter{to, &spaceGuard{room: t.Room}}, &found)
	if _, err := io.Copy(out, interruptible{ctx, io.LimitReader(stored, o.Size+1)}); err != nil {
		return err
	}
	return found.Check(o)
}

// interruptible ends a long read when its context does.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(p)
}
