// Package snapshot saves folders and brings them back.
//
// A snapshot is an index, which lists every entry, and packs: zstd tar files with the files' content. It shares
// the packs of the snapshot before it, so it adds only what changed, and yet depends on no other index.
// The snapshot of a tree on a base holds only what differs from the base.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
)

var (
	// ErrDamaged means that a part of a snapshot is missing or is not what was stored.
	ErrDamaged = errors.New("the snapshot is damaged")
	// ErrMissing is the ErrDamaged of a part that is not there at all.
	ErrMissing = fmt.Errorf("%w: a part is missing", ErrDamaged)
	// ErrTooBig means that a tree is past the limits.
	ErrTooBig = errors.New("it has over 1,000,000 files, over 50 GiB of data, or folders over 256 deep")
)

const (
	maxEntries = 1_000_000
	maxBytes   = 50 << 30
	maxDepth   = 256
	// maxNames bounds the memory that paths and links' targets take.
	maxNames = 256 << 20
	// maxIndex bounds an index once it is decompressed. An entry's other fields take under 128 bytes.
	maxIndex = maxNames + 128*maxEntries
)

// Ref is all that is needed to restore a snapshot. Its JSON is stored.
type Ref struct {
	Index Object   `json:"index"`
	Packs []Object `json:"packs,omitempty"`
	// Base is the id of the base whose changes the snapshot holds, or empty if the snapshot is whole.
	Base string `json:"base,omitempty"`
}

// ParseRef reads a Ref's JSON. It fails with ErrDamaged.
func ParseRef(text string) (ref Ref, err error) {
	if err := json.Unmarshal([]byte(text), &ref); err != nil {
		return ref, errors.Join(ErrDamaged, err)
	}
	return ref, nil
}

// Objects lists the snapshot's parts, with the index last.
func (r Ref) Objects() []Object { return append(slices.Clip(r.Packs), r.Index) }

// Size is how many bytes the snapshot's objects take.
func (r Ref) Size() (bytes int64) {
	for _, o := range r.Objects() {
		bytes += o.Size
	}
	return bytes
}

// Object is one stored file.
type Object struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc32c"`
	// Holds is a pack's size before compression.
	Holds int64 `json:"holds,omitempty"`
}

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

// Tree is a folder of Parley's own, whose named folders are saved. Their content is hostile, and may change
// during a capture. Capture and Upload may run side by side, but neither beside itself.
type Tree struct {
	Dir     string
	Folders []string
	// Layer keeps an overlay's whiteouts and opaque folders in a tree that has no base.
	Layer bool
	// Blobs keeps the objects, in a group that is this tree's alone.
	Blobs BlobStore
	Group string
	// Room is how many more bytes may be written to Dir's disk. Nil means no limit.
	Room func() int64
	// Slots are shared by the trees on this machine. Nil means no bound.
	Slots *Slots

	// withoutCaches is set for a mirror of a tree that is on a base.
	withoutCaches bool
}

// spool holds the objects that are captured and not yet uploaded.
func (t Tree) spool(name string) string { return filepath.Join(t.Dir, "outgoing", name) }
