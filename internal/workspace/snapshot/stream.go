package snapshot

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// A stream takes a tree, or its changes, to a copy on another machine. It is one run of zstd, with a record for each
// entry in an index's order, and then an empty one. A file's extents and their data follow its record.
//
// Unlike an index, a stream may have been written by an attacker, so each size is checked before it is believed.

// record is the part of an entry that has a fixed size. The path and the target follow it.
type record struct {
	Mode                    uint32
	Size, Seconds, Modified int64
	Opaque                  bool
	Path, Target, Extents   uint32
}

// maxPath is more than the longest path that is within maxDepth.
const maxPath = 256 * (maxDepth + 2)

var errBadStream = errors.New("the stream of files is malformed")

type streamWriter struct {
	*bufio.Writer
	zip *zstd.Encoder
}

func newStreamWriter(to io.Writer) (streamWriter, error) {
	zip, err := newCompressor(to)
	return streamWriter{Writer: bufio.NewWriter(zip), zip: zip}, err
}

// begin writes all of an entry but its data.
func (w streamWriter) begin(e entry, extents []extent) error {
	head := record{
		Mode: uint32(e.Mode), Size: e.Size, Seconds: e.Seconds, Modified: e.Modified, Opaque: e.Opaque,
		Path: uint32(len(e.Path)), Target: uint32(len(e.Target)), Extents: uint32(len(extents)),
	}
	encoded, err := binary.Append(nil, binary.BigEndian, head)
	if err != nil {
		return err
	}
	encoded = append(encoded, e.Path+e.Target...)
	for _, x := range extents {
		encoded = binary.BigEndian.AppendUint64(encoded, uint64(x.offset))
		encoded = binary.BigEndian.AppendUint64(encoded, uint64(x.length))
	}
	_, err = w.Write(encoded)
	return err
}

func (w streamWriter) end() error {
	if err := w.begin(entry{}, nil); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return w.zip.Close()
}

// streamReader gives only entries that have a place in the tree, and no more than a capture takes.
type streamReader struct {
	*bufio.Reader
	unzip *zstd.Decoder
	// index has the entries so far.
	index restoring
	// room is how much more data may come.
	room, names int64
}

// newStreamReader returns a reader that must be closed.
func newStreamReader(from io.Reader, folders []string, limit int64) (*streamReader, error) {
	unzip, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return nil, err
	}
	r := &streamReader{Reader: bufio.NewReader(unzip), unzip: unzip, room: min(limit, maxBytes)}
	r.index.Tree = Tree{Folders: folders, Layer: true}
	r.index.byPath = map[string]*entry{}
	r.index.packed = map[string]int{"": 0}
	return r, nil
}

func (r *streamReader) close() { r.unzip.Close() }

// each calls use for every entry. It is use's to read the extents' data.
func (r *streamReader) each(use func(*entry, []extent) error) error {
	for {
		e, extents, err := r.next()
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		if err != nil || e == nil {
			return err
		}
		if err := use(e, extents); err != nil {
			return fmt.Errorf("take %.200q: %w", e.Path, err)
		}
	}
}

// next gives no entry at the stream's end.
func (r *streamReader) next() (*entry, []extent, error) {
	var head record
	if err := binary.Read(r, binary.BigEndian, &head); err != nil || head.Path == 0 {
		return nil, nil, err
	}
	if head.Path > maxPath || head.Target > maxPath || head.Extents > maxExtents || head.Size < 0 {
		return nil, nil, errBadStream
	}
	names := make([]byte, head.Path+head.Target)
	if _, err := io.ReadFull(r, names); err != nil {
		return nil, nil, err
	}
	e := &entry{
		Path: string(names[:head.Path]), Target: string(names[head.Path:]), Mode: fs.FileMode(head.Mode),
		Size: head.Size, Seconds: head.Seconds, Modified: head.Modified, Opaque: head.Opaque,
	}
	extents, err := r.readExtents(e, head.Extents)
	if err != nil {
		return nil, nil, err
	}
	return e, extents, r.admit(e)
}

func (r *streamReader) readExtents(e *entry, count uint32) (extents []extent, _ error) {
	if count > 0 && !e.hasContent() {
		return nil, errBadStream
	}
	var end int64
	for range count {
		var pair [2]int64
		if err := binary.Read(r, binary.BigEndian, &pair); err != nil {
			return nil, err
		}
		x := extent{offset: pair[0], length: pair[1]}
		if x.offset < end || x.offset > e.Size || x.length < 0 || x.length > e.Size-x.offset {
			return nil, errBadStream
		}
		end = x.end()
		extents = append(extents, x)
	}
	if e.hasContent() {
		e.Holes = e.Size - lengthOf(extents)
	}
	return extents, nil
}

func (r *streamReader) admit(e *entry) error {
	if !r.index.hasPlace(*e) || !r.index.canMake(*e) {
		return fmt.Errorf("%w: the entry %.200q has no place in the tree", errBadStream, e.Path)
	}
	r.index.byPath[e.Path] = e
	r.names += int64(len(e.Path) + len(e.Target))
	if e.hasContent() {
		r.room -= e.dataSize()
	}
	// Changes have a deletion for each entry that is gone.
	tooMany := len(r.index.byPath) > 2*maxEntries
	if tooMany || r.room < 0 || r.names > maxNames || strings.Count(e.Path, "/") > maxDepth {
		return ErrTooBig
	}
	return nil
}
