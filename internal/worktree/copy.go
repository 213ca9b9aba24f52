package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"parley/internal/chat"
	"parley/internal/store"
)

// Copy gives another conversation the objects of a snapshot.
func (k *Keeper) Copy(ctx context.Context, from store.Snapshot, to chat.ConversationID) error {
	ref, err := refOf(from.Ref)
	for _, o := range ref.Objects() {
		if err == nil {
			err = k.copyObject(ctx, string(from.ConversationID), string(to), o.Name)
		}
	}
	return err
}

func (k *Keeper) copyObject(ctx context.Context, from, to, name string) error {
	content, err := k.shelves[0].Get(ctx, from, name)
	if errors.Is(err, fs.ErrNotExist) {
		content, err = k.shelves[len(k.shelves)-1].Get(ctx, from, name)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	f, err := os.CreateTemp(k.scratch(""), "")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = io.Copy(f, content)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return k.shelves[0].Put(ctx, to, name, f.Name())
}

// Abandon drops what Copy has stored for a conversation that did not come to be.
func (k *Keeper) Abandon(ctx context.Context, id chat.ConversationID) error {
	held, err := k.shelves[0].List(ctx, string(id))
	return errors.Join(err, k.shelves[0].Delete(ctx, string(id), slices.Collect(maps.Keys(held))...))
}

// Peek restores a conversation's newest snapshot to a folder that lasts while look runs. With none, look is not called.
func (k *Keeper) Peek(ctx context.Context, id chat.ConversationID, look func(dir string) error) error {
	select {
	case k.peeks <- struct{}{}:
		defer func() { <-k.peeks }()
	case <-ctx.Done():
		return ctx.Err()
	}
	all, err := k.Store.ListSnapshots(ctx, id)
	if err != nil || len(all) == 0 {
		return err
	}
	dir := k.scratch(store.NewID())
	defer k.erase(dir)
	ref, err := refOf(all[0].Ref)
	if err == nil {
		err = (&Tree{Keeper: k, id: id}).unpack(ctx, ref, dir)
	}
	if err != nil {
		return err
	}
	return look(dir)
}
