package snapshot

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// entry is a file, a folder, a link, a pipe or a deletion. Its gob is stored, so fields are only ever added.
type entry struct {
	// Path begins with one of the tree's folders. Each entry comes after its folder's.
	Path string
	Mode fs.FileMode
	Size int64
	// Modified is in nanoseconds after Seconds, which is 0 for the dates that 64 bits of nanoseconds reach.
	Modified, Seconds int64
	// Target is where a symbolic link points. For a file it is the earlier path of which this is a hard link.
	Target string
	// Pack holds a file's content, under Path. Holes is how much of Size the pack leaves out.
	Pack  string
	Holes int64
	// Opaque is set for a folder that hides all that the base has in it.
	Opaque bool

	// The rest tells whether the file on this disk has changed since. It is not uploaded.
	Stamp stamp
	// Sum is the contentSum of what Pack holds.
	Sum uint64
	// HadWriter is set if a process could have changed the file since without changing its Stamp.
	HadWriter bool
}

func (e *entry) setModified(t time.Time) {
	e.Modified, e.Seconds = t.UnixNano(), 0
	if !e.modified().Equal(t) {
		e.Modified, e.Seconds = int64(t.Nanosecond()), t.Unix()
	}
}

func (e entry) modified() time.Time { return time.Unix(e.Seconds, e.Modified) }

func (e entry) dataSize() int64 { return e.Size - e.Holes }

// stored is the part of the entry that is uploaded.
func (e entry) stored() entry {
	e.Stamp, e.Sum, e.HadWriter = stamp{}, 0, false
	return e
}

func (e entry) storedAlike(other entry) bool { return e.stored() == other.stored() }

// looksLike reports whether all that the file system says of a file is as it was.
func (e entry) looksLike(was entry) bool {
	e.Pack, e.Holes = was.Pack, was.Holes
	return e.Stamp != stamp{} && e.Stamp == was.Stamp && e.storedAlike(was)
}

type stamp struct {
	Inode   uint64
	Changed int64
}

func stampOf(info fs.FileInfo) stamp {
	st := info.Sys().(*syscall.Stat_t)
	return stamp{st.Ino, st.Ctim.Nano()}
}

func (e entry) hasContent() bool { return e.Mode.IsRegular() && e.Size > 0 && e.Target == "" }

// indexChunk is how many entries make one gob message, which is held in memory whole.
const indexChunk = 1024

func writeEntries(out *gob.Encoder, entries []entry, withStamps bool) error {
	for chunk := range slices.Chunk(entries, indexChunk) {
		if !withStamps {
			chunk = slices.Clone(chunk)
			for i := range chunk {
				chunk[i] = chunk[i].stored()
			}
		}
		if err := out.Encode(chunk); err != nil {
			return err
		}
	}
	// An empty chunk tells a whole list from one that was cut.
	return out.Encode([]entry{})
}

func readEntries(in *gob.Decoder) (all []entry, err error) {
	for len(all) <= maxEntries {
		var chunk []entry
		if err := in.Decode(&chunk); err != nil || len(chunk) == 0 {
			return all, err
		}
		all = append(all, chunk...)
	}
	return nil, ErrTooBig
}

// state is the tree's last capture or restore, which the next capture compares with.
type state struct {
	ref     Ref
	entries []entry
}

func (s state) byPath() map[string]*entry {
	all := make(map[string]*entry, len(s.entries))
	for i, e := range s.entries {
		all[e.Path] = &s.entries[i]
	}
	return all
}

const stateFile = "captured"

// readState gives the zero state if there is none that can be read, which only makes the next capture a full one.
func (t Tree) readState() state {
	last, _ := readStateFile(filepath.Join(t.Dir, stateFile))
	return last
}

func readStateFile(path string) (state, error) {
	f, err := os.Open(path)
	if err != nil {
		return state{}, err
	}
	defer f.Close()
	in := gob.NewDecoder(f)
	var ref Ref
	if err := in.Decode(&ref); err != nil {
		return state{}, err
	}
	entries, err := readEntries(in)
	if err != nil {
		return state{}, err
	}
	return state{ref, entries}, nil
}

// CapturedSizes gives each file of the last capture or restore its size less its holes, by its path from Dir.
// In a copy of a base, the base's files count too.
func (t Tree) CapturedSizes() map[string]int64 {
	sizes := map[string]int64{}
	base, _ := t.readCopied() // only a copy has the list
	for _, e := range slices.Concat(base.entries, t.readState().entries) {
		if !e.Mode.IsDir() {
			sizes[e.Path] = e.dataSize()
		}
	}
	return sizes
}

func (t Tree) writeState(s state) error {
	path := filepath.Join(t.Dir, stateFile)
	f, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := s.encode(f); err != nil {
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	// The old file is removed first, because on ext4 a rename over another file waits for the disk.
	if err := t.Reset(); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func (s state) encode(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	out := gob.NewEncoder(buffered)
	if err := out.Encode(s.ref); err != nil {
		return err
	}
	if err := writeEntries(out, s.entries, true); err != nil {
		return err
	}
	return buffered.Flush()
}

// Reset makes the next capture a full one.
func (t Tree) Reset() error {
	if err := os.Remove(filepath.Join(t.Dir, stateFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (t Tree) readIndex(ctx context.Context, o Object) (entries []entry, err error) {
	err = t.read(ctx, o, func(r io.Reader) (err error) {
		entries, err = readEntries(gob.NewDecoder(io.LimitReader(r, maxIndex)))
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return nil
	})
	return entries, err
}
