package base

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"parley/internal/store"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// abandonFor is how long a failed Keep tries to take back its upload. A sweep takes what is left.
const abandonFor = 10 * time.Second

// Draft is a base that is being built. One goroutine at a time uses it.
type Draft struct {
	// Dir is a host folder, which is empty at first.
	Dir string

	bases   *Store
	id      ID
	release func()
}

// Draft returns a draft that must be discarded, also after Keep.
func (s *Store) Draft(context.Context) (*Draft, error) {
	id := newID()
	_, release := s.hold(id)
	d := &Draft{Dir: s.unfinished(string(id)), bases: s, id: id, release: release}
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		release()
		return nil, err
	}
	return d, nil
}

// Discard removes what Keep has not taken. Nothing may be running in Dir. It may be called repeatedly.
func (d *Draft) Discard() {
	defer d.release()
	d.bases.erase(context.Background(), d.Dir)
}

// Keep stores the named folders of Dir as a current base, together with a commit, and makes them this node's unpacked
// copy. Nothing may be running in Dir. After a failure, no base is left.
func (d *Draft) Keep(
	ctx context.Context, folders []string, with func(context.Context, *store.Tx, ID) error,
) (ID, error) {
	s := d.bases
	if err := d.dropAllBut(folders); err != nil {
		return "", err
	}
	files := s.files(d.id, folders, d.Dir, s.blobStores[0])
	ref, err := files.Capture(ctx)
	if err != nil {
		return "", fmt.Errorf("read the base's files: %w", err)
	}
	// The row comes before the objects, so that a sweep knows whose they are.
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.AddBase(ctx, store.AddBaseParams{
			ID: string(d.id), State: store.BaseDraft, Node: s.Node, CreatedAt: store.Now(),
			Folders: store.AsJSON(folders),
		})
	})
	if err != nil {
		return "", err
	}
	// Whoever learns of the base from the commit waits for this copy, and does not unpack another.
	unlock, release := s.lockDraft(d.id)
	defer release()
	defer unlock()
	if err := d.commit(ctx, files, ref, with); err != nil {
		d.abandon(ctx)
		return "", err
	}
	if err := s.install(d.id, d.Dir); err != nil {
		s.Log.Warn("cannot keep a new base's folder, so the base will be unpacked", "base", d.id, "err", err)
	}
	d.release()
	return d.id, nil
}

// lockDraft never waits, since nothing else knows a draft's id.
func (s *Store) lockDraft(id ID) (unlock, release func()) {
	h, release := s.hold(id)
	unlock, _ = h.unpacking.lock(context.Background())
	return unlock, release
}

func (d *Draft) dropAllBut(folders []string) error {
	entries, err := os.ReadDir(d.Dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if slices.Contains(folders, e.Name()) {
			continue
		}
		if err := sandbox.Erase(filepath.Join(d.Dir, e.Name())); err != nil {
			return err
		}
	}
	// An overlay needs each of its lower folders.
	for _, folder := range folders {
		if err := os.Mkdir(filepath.Join(d.Dir, folder), 0o755); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func (d *Draft) commit(
	ctx context.Context, files snapshot.Tree, ref snapshot.Ref, with func(context.Context, *store.Tx, ID) error,
) error {
	if _, err := files.Upload(ctx, ref); err != nil {
		return fmt.Errorf("store the base: %w", err)
	}
	text, err := json.Marshal(ref)
	if err != nil {
		return err
	}
	return d.bases.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		kept, err := tx.KeepBase(ctx, string(d.id), string(text), ref.Size())
		if err != nil {
			return err
		}
		if kept == 0 {
			return errors.New("the base was swept while it was stored, since this server was taken for dead")
		}
		if with == nil {
			return nil
		}
		return with(ctx, tx, d.id)
	})
}

// abandon takes back an upload, unless its commit went through though it seemed to fail.
func (d *Draft) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonFor)
	defer cancel()
	row, err := d.bases.Store.GetBase(ctx, string(d.id))
	switch {
	case store.NotFound(err):
		err = d.bases.blobStores.Erase(ctx, d.id.Group())
	case err == nil && !row.Stored():
		err = d.bases.sweep(ctx, row)
	}
	if err != nil {
		d.bases.Log.Warn("cannot erase a base that was not kept; a sweep will", "base", d.id, "err", err)
	}
}
