// Package worktree keeps a conversation's files. While it is awake they are a working copy on this disk,
// which is saved after each turn. While it is asleep they are only snapshots.
package worktree

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// Options are what a Manager needs.
type Options struct {
	// Dir is the data folder.
	Dir   string
	Store *store.Store
	// Blobs takes the snapshots. Nil means the data folder, whose snapshots are still read after a change to another.
	Blobs snapshot.BlobStore
	Owner snapshot.Owner
	Bases *base.Store
	// Room is how many more bytes Dir's disk may take. Nil means disk.Room.
	Room func() int64
	// Remote is true if the sandboxes are on other machines.
	Remote bool
	Log    *slog.Logger
}

// Manager looks after every conversation's tree.
type Manager struct {
	Options
	blobStores snapshot.Stores
	// captures and peeks bound how many trees are read at once.
	captures *snapshot.Slots
	peeks    chan struct{}
}

// New returns a manager that saves and restores nothing until CleanUp has run.
func New(o Options) *Manager {
	if o.Room == nil {
		o.Room = func() int64 { return disk.Room(o.Dir) }
	}
	return &Manager{
		Options:    o,
		blobStores: snapshot.BlobStores(o.Dir, o.Blobs),
		captures:   snapshot.NewSlots(3),
		peeks:      make(chan struct{}, 2),
	}
}

// scratch holds trees that are on their way in or out.
func (m *Manager) scratch(name string) string { return filepath.Join(m.Dir, "scratch", name) }

// CleanUp makes the manager's folders. It returns what erases the trees that a crash left half made or half removed.
func (m *Manager) CleanUp(ctx context.Context) (erase func(), err error) {
	left, _ := os.ReadDir(m.scratch(""))
	for _, dir := range []string{"scratch", "snapshots", "conversations"} {
		if err := os.MkdirAll(filepath.Join(m.Dir, dir), 0o700); err != nil {
			return func() {}, err
		}
	}
	return func() {
		for _, e := range left {
			m.erase(ctx, m.scratch(e.Name()))
		}
	}, nil
}

// erase removes a folder in scratch. It stops waiting when ctx ends, so that a large tree does not hold up a stopping
// server. The next start removes what is left.
func (m *Manager) erase(ctx context.Context, dir string) {
	err := panics.Await(ctx, func() error { return sandbox.Erase(dir) })
	if err != nil && ctx.Err() == nil {
		m.Log.Warn("cannot remove a tree that is no longer needed", "err", err)
	}
}

// Tree is a conversation's files, as its owner has them. One goroutine at a time uses it.
type Tree struct {
	*Manager
	id    chat.ConversationID
	claim *store.Claim
	dir   string
	log   *slog.Logger

	// open is set while the working copy is known to be current and ready.
	open bool
	// changesDiscarded is set once the working copy must never be saved.
	changesDiscarded bool
	// copyName is the name of a working copy that is being prepared.
	copyName string
	// footing is held from when the working copy is made or opened until it is discarded, or the tree is closed.
	footing footing
	// sleepCheck is set from BeginSleep until the tree is used again.
	sleepCheck *lastCheck
	// remote is the sandbox that the working copy follows, or nil. lost is set from the loss of one until the working
	// copy is opened or followed again.
	remote sandbox.Remote
	lost   bool

	// last is the newest save. The next one waits for settled, unless that is nil.
	last    *save
	settled <-chan struct{}
	// Saves run on ctx, which Close ends. Removals run on owning, which outlasts ctx.
	owning, ctx context.Context
	cancel      context.CancelFunc
	running     sync.WaitGroup
}

// Take returns a tree that must be closed. Its working copy is in dir.
func (m *Manager) Take(ctx context.Context, id chat.ConversationID, claim *store.Claim, dir string) *Tree {
	t := &Tree{Manager: m, id: id, claim: claim, dir: dir, log: m.Log.With("conversation", id), last: noSave()}
	t.owning = ctx
	t.ctx, t.cancel = context.WithCancel(ctx)
	return t
}

// Close gives up the saves under way. A working copy that is left is taken up by the next owner.
func (t *Tree) Close() {
	t.cancel()
	t.running.Wait()
	t.standOn(footing{})
}

func (t *Tree) at(dir string, blobs snapshot.BlobStore) snapshot.Tree {
	return snapshot.Tree{
		Dir: dir, Folders: sandbox.Lasting, Blobs: blobs, Group: string(t.id), Room: t.Room, Slots: t.captures,
	}
}

// discard takes the working copy away in one step, so that a crash never leaves a part of it in place.
func (t *Tree) discard() error {
	t.open = false
	t.changesDiscarded = false
	t.lost = false
	t.standOn(footing{})
	trash := t.scratch(store.NewID())
	err := os.Rename(t.dir, trash)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	t.running.Go(func() { t.erase(t.owning, trash) })
	return err
}

// Erase removes the working copy and every snapshot's objects. Nothing may be running in the tree.
func (t *Tree) Erase(ctx context.Context) error {
	t.Close()
	defer t.running.Wait()
	// Each erases what it can, even if the other fails.
	copyErr := t.discard()
	objectsErr := t.blobStores.Erase(ctx, string(t.id))
	return errors.Join(copyErr, objectsErr)
}
