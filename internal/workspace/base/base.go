// Package base keeps the snapshots that never change, on which conversations and sandboxes begin.
//
// A base is a row, and a group of objects in the blob store. Each node unpacks the bases that it needs. A base stays
// for as long as it is current or a conversation refers to it, since what built it cannot be repeated exactly.
package base

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// ErrSwept means that a base is no longer stored.
var ErrSwept = fmt.Errorf("%w: its base is no longer stored", snapshot.ErrDamaged)

// grace is how long a retired base stays for the threads that have just picked it.
const grace = 10 * time.Minute

// ID names a base.
type ID string

const groupPrefix = "base-"

var idPattern = regexp.MustCompile(`^[a-z2-7]{16}$`)

func newID() ID { return ID(strings.ToLower(rand.Text()[:16])) }

// Group is the base's group in the blob store.
func (id ID) Group() string { return groupPrefix + string(id) }

// Options are what a Store needs.
type Options struct {
	// Dir is the data folder.
	Dir   string
	Store *store.Store
	// Blobs takes the bases. Nil means the data folder, whose bases are still read after a change to another.
	Blobs snapshot.BlobStore
	Owner snapshot.Owner
	// Node is this node's id.
	Node string
	// Overlays is true if this node's sandbox can mount overlays. Otherwise each working copy is a full copy.
	Overlays bool
	// Room is how many more bytes Dir's disk may take. Nil means disk.Room.
	Room func() int64
	// DeleteImages removes a swept base from a registry. It may be nil.
	DeleteImages func(ctx context.Context, id string) error
	Log          *slog.Logger
}

// Store looks after the bases, and this node's unpacked copies of them.
type Store struct {
	Options
	blobStores snapshot.Stores

	mu sync.Mutex
	// held has the bases and drafts that something on this node is using.
	held map[ID]*holding
}

// New returns a store. It makes its folders when it first needs them.
func New(o Options) *Store {
	if o.Room == nil {
		o.Room = func() int64 { return disk.Room(o.Dir) }
	}
	return &Store{Options: o, blobStores: snapshot.BlobStores(o.Dir, o.Blobs), held: map[ID]*holding{}}
}

// folder holds a base's unpacked copy.
func (s *Store) folder(id ID) string { return filepath.Join(s.Dir, "bases", string(id)) }

// unfinished holds a draft, or a copy that is on its way in or out. Such a folder's name begins with the base's id.
func (s *Store) unfinished(name string) string {
	return filepath.Join(s.Dir, "bases", "unfinished", name)
}

func (s *Store) files(id ID, folders []string, dir string, blobs snapshot.BlobStore) snapshot.Tree {
	return snapshot.Tree{
		Dir:     dir,
		Folders: folders,
		// A root may be a layer over the host's system folders.
		Layer: !slices.Contains(folders, sandbox.Lasting[0]),
		Blobs: blobs,
		Group: id.Group(),
		Room:  s.Room,
	}
}

// erase removes an unfinished folder. It stops waiting when ctx ends, and Tidy removes what is left.
func (s *Store) erase(ctx context.Context, dir string) {
	err := panics.Await(ctx, func() error { return sandbox.Erase(dir) })
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot remove a base's folder that is no longer needed", "err", err)
	}
}

// stored is a base's row with its snapshot.
type stored struct {
	store.Base
	id  ID
	ref snapshot.Ref
}

// read fails with ErrSwept if the base is not stored.
func (s *Store) read(ctx context.Context, id ID) (stored, error) {
	row, err := s.Store.GetBase(ctx, string(id))
	if err != nil && !store.NotFound(err) {
		return stored{}, err
	}
	if !row.Stored() {
		return stored{}, ErrSwept
	}
	ref, err := snapshot.ParseRef(row.Ref)
	return stored{Base: row, id: id, ref: ref}, err
}

// Size is how many bytes a base takes in the blob store.
func (s *Store) Size(ctx context.Context, id ID) (int64, error) {
	b, err := s.read(ctx, id)
	return b.Size, err
}

// RoomToCopy is about the room that a new working copy of a base takes on this node.
func (s *Store) RoomToCopy(ctx context.Context, id ID) (int64, error) {
	if s.Overlays {
		return 0, nil
	}
	b, err := s.read(ctx, id)
	return b.ref.RoomToRestore(), err
}

// Retire says that a base is no longer current. It goes once no conversation refers to it.
func Retire(ctx context.Context, tx *store.Tx, id ID) error {
	return tx.RetireBase(ctx, string(id), store.At(time.Now().Add(grace)))
}

// Refer keeps a base for as long as a conversation needs it. It fails with ErrSwept if a sweep came first.
func Refer(ctx context.Context, tx *store.Tx, conversation chat.ConversationID, id ID) error {
	locked, err := tx.LockStoredBase(ctx, string(id))
	if err != nil {
		return err
	}
	if locked == 0 {
		return ErrSwept
	}
	return tx.AddBaseReference(ctx, conversation, string(id))
}
