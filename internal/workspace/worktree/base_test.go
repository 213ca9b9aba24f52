package worktree

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/snapshot"
)

// rig is one node with one base, which has the files "gone" and "kept".
type rig struct {
	*testing.T
	*Manager
	base base.ID
	seq  int64
}

// inBothModes runs a test on a node with overlays, and on one without.
func inBothModes(t *testing.T, test func(*rig)) {
	t.Parallel()
	for name, overlays := range map[string]bool{"overlay": true, "copy": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &rig{T: t}
			dir := t.TempDir()
			db, err := store.OpenSQLite(t.Context(), filepath.Join(dir, "parley.db"))
			r.must(err)
			t.Cleanup(func() { db.Close() })
			r.start(dir, db, overlays)
			r.base = r.build()
			test(r)
		})
	}
}

func (r *rig) must(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) start(dir string, db *store.Store, overlays bool) {
	log := slog.New(slog.DiscardHandler)
	bases := base.New(base.Options{Dir: dir, Store: db, Overlays: overlays, Log: log})
	r.Manager = New(Options{Dir: dir, Store: db, Bases: bases, Log: log})
	_, err := r.CleanUp(r.Context())
	r.must(err)
}

func (r *rig) write(f func(context.Context, *store.Tx) error) {
	r.Helper()
	r.must(r.Store.Write(r.Context(), f))
}

func (r *rig) build() base.ID {
	draft, err := r.Bases.Draft(r.Context())
	r.must(err)
	defer draft.Discard()
	r.sh(draft.Dir, "", "touch gone; echo base > kept")
	id, err := draft.Keep(r.Context(), []string{"work", "home", "history"}, nil)
	r.must(err)
	return id
}

// sh runs a script in a working tree, which is on a real overlay if there is a lower folder.
func (r *rig) sh(dir, lower, script string) string {
	r.Helper()
	enter := "mkdir -p work home; cd work\n"
	if lower != "" {
		enter = `mkdir -p work home overlay view; trap "cd $PWD; umount view; rm -r overlay view" EXIT
			mount -t overlay -o volatile,userxattr,lowerdir=$LOWER/work,upperdir=work,workdir=overlay overlay view
			cd view` + "\n"
	}
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "bash", "-ec", enter+script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "LOWER=" + lower}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func addConversation(ctx context.Context, tx *store.Tx, id chat.ConversationID) error {
	return tx.AddConversation(ctx, store.AddConversationParams{ID: id, Thread: string(id)})
}

func (r *rig) take(id chat.ConversationID) *Tree {
	claim, _, err := r.Store.Claim(r.Context(), id, "node")
	r.must(err)
	tree := r.Take(context.WithoutCancel(r.Context()), id, claim, filepath.Join(r.Dir, "conversations", string(id)))
	r.Cleanup(tree.Close)
	return tree
}

// begin runs a conversation's first turn, which deletes one file and adds another.
func (r *rig) begin() *Tree {
	r.write(func(ctx context.Context, tx *store.Tx) error { return addConversation(ctx, tx, "conversation") })
	tree := r.take("conversation")
	r.wantEmpty(tree)
	r.must(tree.BeginOn(r.Context(), r.base), tree.MarkReady())
	r.turn(tree, "rm gone; touch new")
	return tree
}

func (r *rig) wantEmpty(tree *Tree) {
	r.Helper()
	if empty, err := tree.Open(r.Context()); !empty || tree.Base() != "" || tree.Lower() != "" {
		r.Fatalf("the tree is not empty, but on %q: %v", tree.Base(), err)
	}
}

func (r *rig) open(tree *Tree) {
	r.Helper()
	if empty, err := tree.Open(r.Context()); empty || err != nil || tree.Base() != r.base {
		r.Fatalf("opened on %q, empty %t: %v", tree.Base(), empty, err)
	}
}

// work is a turn that is not saved.
func (r *rig) work(tree *Tree, script string) {
	r.Helper()
	r.open(tree)
	r.sh(tree.dir, tree.Lower(), script)
	r.seq++
	r.write(func(ctx context.Context, tx *store.Tx) error {
		id := chat.TurnID(store.NewID())
		if err := tx.AddTurn(ctx, store.AddTurnParams{ID: id, ConversationID: tree.id, FirstSeq: r.seq}); err != nil {
			return err
		}
		return tx.EndTurn(ctx, id, event.Answered, store.Now())
	})
}

func (r *rig) turn(tree *Tree, script string) {
	r.Helper()
	r.work(tree, script)
	tree.Save()
	r.must(tree.last.wait(r.Context()))
	r.must(tree.last.err)
}

func (r *rig) undo(tree *Tree) {
	r.Helper()
	r.must(tree.Undo(r.Context(), func(ctx context.Context, tx store.Owned) error {
		return tx.UndoTurns(ctx, tx.ID, r.seq)
	}))
	r.seq--
}

// sleep reports whether the working copy was given up.
func (r *rig) sleep(tree *Tree) bool {
	r.Helper()
	done, err := tree.BeginSleep(r.Context())
	r.must(err)
	<-done
	r.must(tree.Sleep(r.Context()))
	tree.Close()
	_, err = os.Stat(tree.dir)
	return err != nil
}

func (r *rig) wantFiles(tree *Tree, want string) {
	r.Helper()
	r.open(tree)
	if got := r.sh(tree.dir, tree.Lower(), "echo *"); got != want {
		r.Fatalf("the tree has %q, want %q", got, want)
	}
}

// swept retires the base, and reports whether a sweep then takes it.
func (r *rig) swept() bool {
	r.write(func(ctx context.Context, tx *store.Tx) error {
		return tx.RetireBase(ctx, string(r.base), store.At(time.Now()))
	})
	r.must(r.Bases.Sweep(r.Context()))
	_, err := os.Stat(r.storedBase())
	return err != nil
}

func (r *rig) storedBase() string { return filepath.Join(r.Dir, "snapshots", r.base.Group()) }

func (r *rig) unpackedBase() string { return filepath.Join(r.Dir, "bases", string(r.base)) }

func TestBASE3AConversationResumesOnItsOwnBase(t *testing.T) {
	inBothModes(t, func(r *rig) {
		if !r.sleep(r.begin()) || r.swept() {
			r.Fatal("the conversation is not asleep on a base that stays")
		}
		r.build()
		r.must(os.RemoveAll(r.unpackedBase()))
		tree := r.take("conversation")
		r.wantFiles(tree, "kept new")
		if (tree.Lower() != "") != r.Bases.Overlays {
			r.Errorf("its lower folder is %q", tree.Lower())
		}
	})
}

func TestBASE3ASparesFolderIsNotLaidAgain(t *testing.T) {
	inBothModes(t, func(r *rig) {
		spare := filepath.Join(r.Dir, "spare")
		lower, release, err := r.Bases.Lay(r.Context(), r.base, spare)
		r.must(err)
		defer release()
		r.sh(spare, lower, "touch early")
		r.write(func(ctx context.Context, tx *store.Tx) error { return addConversation(ctx, tx, "conversation") })
		tree := r.take("conversation")
		r.wantEmpty(tree)
		r.must(os.Remove(tree.dir), os.Rename(spare, tree.dir))
		if tree.BeginOn(r.Context(), r.build()) == nil {
			r.Error("the folder passed for one on another base")
		}
		r.must(tree.BeginOn(r.Context(), r.base), tree.MarkReady())
		r.wantFiles(tree, "early gone kept")
	})
}

func TestBASE3AnUnsavedWorkingCopyOutlastsARestartInEitherMode(t *testing.T) {
	inBothModes(t, func(r *rig) {
		tree := r.begin()
		want := "kept new"
		for _, overlays := range []bool{r.Bases.Overlays, !r.Bases.Overlays, r.Bases.Overlays} {
			want += " " + strings.Repeat("x", len(want))
			r.work(tree, "touch "+want)
			tree.Close()
			r.start(r.Dir, r.Store, overlays)
			tree = r.take("conversation")
			r.wantFiles(tree, want)
			if !overlays && tree.Lower() != "" {
				r.Error("a node without overlays was asked to mount one")
			}
		}
		r.undo(tree)
		r.wantFiles(tree, want[:strings.LastIndex(want, " ")])
	})
}

func TestBASE3UndoGoesBackAsFarAsAnEmptyTree(t *testing.T) {
	inBothModes(t, func(r *rig) {
		tree := r.begin()
		r.turn(tree, "rm kept; touch gone")
		r.undo(tree)
		r.wantFiles(tree, "kept new")
		r.undo(tree)
		if !r.swept() {
			r.Error("the base stays, though the conversation has nothing on it")
		}
		r.wantEmpty(tree)
		if err := tree.BeginOn(r.Context(), r.base); !errors.Is(err, ErrDamaged) {
			r.Errorf("a tree began on a swept base: %v", err)
		}
		r.base = r.build()
		r.wantEmpty(tree)
		r.must(tree.BeginOn(r.Context(), r.base), tree.MarkReady())
		r.wantFiles(tree, "gone kept")
	})
}

func noCommit(context.Context, store.Owned) error { return nil }

func TestBASE3DiscardedChangesLeaveTheEarlierOnes(t *testing.T) {
	inBothModes(t, func(r *rig) {
		tree := r.begin()
		r.must(tree.DiscardChanges(r.Context(), noCommit))
		r.sh(tree.dir, tree.Lower(), "rm kept; touch gone private")
		tree.Save()
		r.wantFiles(tree, "kept new")
	})
}

func TestBASE3AForkKeepsTheBaseOnceItsOriginalIsErased(t *testing.T) {
	inBothModes(t, func(r *rig) {
		original := r.begin()
		from, err := r.Await(r.Context(), original.id, r.seq)
		r.must(err)
		r.must(r.WithRestored(r.Context(), from, func(dir, lower string) error {
			if got := r.sh(dir, lower, "echo *"); got != "kept new" || (lower != "") != r.Bases.Overlays {
				r.Errorf("the page of changes would see %q over %q", got, lower)
			}
			return nil
		}))
		r.must(r.Copy(r.Context(), from, "forkforkfork"))
		r.write(func(ctx context.Context, tx *store.Tx) error {
			if err := addConversation(ctx, tx, "forkforkfork"); err != nil {
				return err
			}
			return Adopt(ctx, tx, from, "forkforkfork")
		})
		erase := func(tree *Tree) {
			r.must(tree.Erase(r.Context()))
			r.write(func(ctx context.Context, tx *store.Tx) error { return tx.DeleteConversation(ctx, tree.id) })
		}
		erase(original)
		if r.swept() {
			r.Fatal("the fork's base was swept")
		}
		fork := r.take("forkforkfork")
		r.wantFiles(fork, "kept new")
		erase(fork)
		r.must(r.SweepStrays(r.Context()))
		if !r.swept() {
			r.Error("the base outlasts its conversations")
		}
		r.must(r.Bases.Tidy(r.Context()))
		if _, err := os.Stat(r.unpackedBase()); err == nil {
			r.Error("something still holds the unpacked base")
		}
	})
}

func TestBASE6AMissingBaseIsStoredAgainBeforeSleep(t *testing.T) {
	inBothModes(t, func(r *rig) {
		tree := r.begin()
		r.must(os.RemoveAll(r.storedBase()))
		if !r.sleep(tree) {
			r.Fatal("the conversation did not sleep")
		}
		r.must(os.RemoveAll(r.unpackedBase()))
		r.wantFiles(r.take("conversation"), "kept new")
	})
}

func TestBASE6AWorkingCopyStaysWhileItsBaseIsLost(t *testing.T) {
	inBothModes(t, func(r *rig) {
		tree := r.begin()
		r.must(os.RemoveAll(r.storedBase()), os.Remove(filepath.Join(r.unpackedBase(), "work/kept")))
		if err := tree.DiscardChanges(r.Context(), noCommit); !errors.Is(err, ErrDamaged) {
			r.Errorf("a held turn would give the copy up: %v", err)
		}
		if r.sleep(tree) {
			r.Error("sleep gave the copy up")
		}
	})
}

func TestBASE6AConversationWhoseBaseIsLostWaitsForItOrBeginsAgain(t *testing.T) {
	inBothModes(t, func(r *rig) {
		tree := r.begin()
		if r.Bases.Overlays {
			// An upper layer is of no use without its base either.
			tree.Close()
		} else {
			r.sleep(tree)
		}
		away := filepath.Join(r.Dir, "away")
		wantLost := func() {
			r.must(os.Rename(r.storedBase(), away), os.RemoveAll(r.unpackedBase()))
			tree = r.take("conversation")
			if _, err := tree.Open(r.Context()); !errors.Is(err, snapshot.ErrDamaged) {
				r.Fatalf("got %v", err)
			}
		}
		wantLost()
		r.must(os.Rename(away, r.storedBase()))
		r.wantFiles(tree, "kept new")
		r.sleep(tree)
		wantLost()
		r.must(tree.claim.Write(r.Context(), func(ctx context.Context, tx store.Owned) error {
			_, err := tx.GiveUpDamaged(ctx)
			return err
		}))
		r.wantEmpty(tree)
	})
}
