package worktree

import (
	"context"
	"errors"
	"os"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/snapshot"
)

// Copy gives a conversation that is still to be made the objects of a snapshot. The objects are a stray until Adopt.
func (m *Manager) Copy(ctx context.Context, from store.Snapshot, to chat.ConversationID) error {
	return m.give(ctx, from, to, m.copyObject)
}

// Share is Copy for a snapshot that has just been stored. In a folder the objects only get another name, so they are
// not read, and take no more room.
func (m *Manager) Share(ctx context.Context, from store.Snapshot, to chat.ConversationID) error {
	return m.give(ctx, from, to, m.shareObject)
}

func (m *Manager) shareObject(ctx context.Context, from, to chat.ConversationID, o snapshot.Object) error {
	if folder, ok := m.blobStores[0].(snapshot.Folder); ok && folder.Link(ctx, string(from), string(to), o.Name) == nil {
		return nil
	}
	return m.copyObject(ctx, from, to, o)
}

// transfer gives one conversation's object to another.
type transfer func(ctx context.Context, from, to chat.ConversationID, o snapshot.Object) error

func (m *Manager) give(ctx context.Context, from store.Snapshot, to chat.ConversationID, each transfer) error {
	ref, err := snapshot.ParseRef(from.Ref)
	if err != nil {
		return err
	}
	err = m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddStray(ctx, to, string(from.ConversationID), store.At(time.Now().Add(copyFor)))
	})
	if err != nil {
		return err
	}
	for _, o := range ref.Objects() {
		if err := each(ctx, from.ConversationID, to, o); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) copyObject(ctx context.Context, from, to chat.ConversationID, o snapshot.Object) error {
	f, err := os.CreateTemp(m.scratch(""), "")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	for _, blobs := range m.blobStores {
		err = snapshot.Tree{Blobs: blobs, Group: string(from), Room: m.Room}.Download(ctx, o, f)
		if !errors.Is(err, snapshot.ErrMissing) {
			break
		}
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return m.blobStores[0].Put(ctx, string(to), o.Name, f.Name())
}

// Adopt makes what Copy has stored the snapshot of a conversation, in the transaction that makes the conversation.
func Adopt(ctx context.Context, tx *store.Tx, from store.Snapshot, to chat.ConversationID) error {
	adopted, err := tx.AdoptStray(ctx, to)
	if err != nil {
		return err
	}
	if adopted == 0 {
		return snapshot.ErrSwept
	}
	if err := shareBase(ctx, tx, from, to); err != nil {
		return err
	}
	from.ConversationID = to
	return tx.PutSnapshot(ctx, from)
}

func shareBase(ctx context.Context, tx *store.Tx, from store.Snapshot, to chat.ConversationID) error {
	ref, err := snapshot.ParseRef(from.Ref)
	if err != nil || ref.Base == "" {
		return err
	}
	err = base.Refer(ctx, tx, to, base.ID(ref.Base))
	if errors.Is(err, base.ErrSwept) {
		return snapshot.ErrSwept
	}
	return err
}

// WithRestored restores a snapshot to a folder that lasts while look runs. lower is for sandbox.Spec.Base.
func (m *Manager) WithRestored(ctx context.Context, from store.Snapshot, look func(dir, lower string) error) error {
	ref, err := snapshot.ParseRef(from.Ref)
	if err != nil {
		return err
	}
	select {
	case m.peeks <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	dir := m.scratch(store.NewID())
	defer func() { go m.endPeek(context.WithoutCancel(ctx), dir) }()
	on, err := (&Tree{Manager: m, id: from.ConversationID}).unpack(ctx, ref, dir)
	if err != nil {
		return err
	}
	defer on.letGo()
	return look(dir, on.lower)
}

// endPeek keeps its place until the folder is gone. That can take as long as the restore, so no reader waits for it.
func (m *Manager) endPeek(ctx context.Context, dir string) {
	m.erase(ctx, dir)
	<-m.peeks
}
