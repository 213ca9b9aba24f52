package worktree

import (
	"context"
	"errors"
	"testing"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// farBox has a script's changes until they are fetched.
type farBox struct {
	sandbox.Remote
	fetch func() error
}

func (f *farBox) Fetch(context.Context) error { return f.fetch() }

// followFar begins a conversation whose first turn is saved, and whose sandbox is elsewhere.
func (r *rig) followFar() (*Tree, *farBox) {
	r.Remote = true
	tree, far := r.begin(), &farBox{}
	tree.Follow(far)
	return tree, far
}

func (r *rig) farTurn(tree *Tree, far *farBox, script string) {
	r.work(tree, ":")
	dir, lower := tree.dir, tree.Lower()
	far.fetch = func() error {
		r.sh(dir, lower, script)
		return nil
	}
}

func (r *rig) wantLostSince(tree *Tree, want int64) {
	r.Helper()
	c, err := r.Store.GetConversation(r.Context(), tree.id)
	if err != nil || c.LostSeq != want {
		r.Errorf("turns count as lost from %d, want %d: %v", c.LostSeq, want, err)
	}
}

func TestPOD7ATurnThatWasNeverFetchedCountsAsLost(t *testing.T) {
	for name, lose := range map[string]func(*rig, *Tree, *farBox) *Tree{
		"during the turn": func(_ *rig, tree *Tree, _ *farBox) *Tree {
			tree.Unfollow(true)
			tree.Save()
			return tree
		},
		"during its save": func(_ *rig, tree *Tree, far *farBox) *Tree {
			far.fetch = func() error { return errors.New("the link is closed") }
			tree.Save()
			tree.Unfollow(true)
			return tree
		},
		"before sleep": func(r *rig, tree *Tree, _ *farBox) *Tree {
			tree.Unfollow(true)
			if !r.sleep(tree) {
				r.Error("the working copy has stayed")
			}
			return r.take(tree.id)
		},
		"with the server": func(r *rig, tree *Tree, _ *farBox) *Tree {
			tree.Close()
			return r.take(tree.id)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(r *rig) {
				tree, far := r.followFar()
				r.farTurn(tree, far, "touch second")
				tree.Save()
				r.must(tree.last.wait(r.Context()))
				r.farTurn(tree, far, "touch third")
				tree = lose(r, tree, far)
				r.wantFiles(tree, "kept new second")
				r.wantLostSince(tree, 3)
				r.must(tree.Unsaved())
			})
		})
	}
}

// awayBlobs is a blob store during an outage.
type awayBlobs struct{ snapshot.BlobStore }

func (awayBlobs) Put(context.Context, string, string, string) error { return errors.New("it is away") }

func TestPOD7ATurnThatWasFetchedButNotStoredOutlastsThePod(t *testing.T) {
	inBothModes(t, func(r *rig) {
		tree, far := r.followFar()
		blobs := r.blobStores[0]
		r.blobStores[0] = awayBlobs{blobs}
		r.farTurn(tree, far, "touch second")
		tree.Save()
		r.must(tree.last.wait(r.Context()))
		if tree.Unsaved() == nil {
			r.Fatal("the save has worked")
		}
		r.blobStores[0] = blobs
		tree.Unfollow(true)
		r.wantFiles(tree, "kept new second")
		r.wantLostSince(tree, 0)
	})
}
