package scenario

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/app/archive"
	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
	"parley/test/slacktest"
)

func (w *world) place() archive.Place {
	return archive.Place{Store: w.node.Store, Dir: w.dir, Blobs: w.blobs}
}

func (w *world) emptyPlace() archive.Place {
	dir := w.TempDir()
	w.must(os.WriteFile(dir+"/parley.db", migrated, 0o600))
	db, err := store.OpenSQLite(w.Context(), dir+"/parley.db")
	w.must(err)
	w.Cleanup(func() { db.Close() })
	return archive.Place{Store: db, Dir: dir}
}

// gaps takes a backup and restores it. Both must find the same.
func (w *world) gaps() string {
	w.Helper()
	file := w.TempDir() + "/backup"
	taken, err := w.place().Backup(w.Context(), file)
	w.must(err)
	content, err := os.Open(file)
	w.must(err)
	defer content.Close()
	restored, err := w.emptyPlace().Restore(w.Context(), content)
	w.must(err)
	w.same(fmt.Sprint(restored.Gaps), fmt.Sprint(taken.Gaps))
	return fmt.Sprint(taken.Gaps)
}

func TestLIFE2ABackupARestoreAndAMigrationNameWhatIsDamaged(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{write other}")
		root := w.ask("{write a}")
		id := string(w.newest().ID)
		older, _ := filepath.Glob(filepath.Join(w.dir, "snapshots", id, "*.index"))
		w.send(ana, root, "{write b}", slacktest.File{Name: "log.txt", Content: []byte("attached")})
		w.same(w.gaps(), "[]")

		w.flip(older...)
		w.same(w.gaps(), "[conversation "+id+": the snapshot that !undo returns to is damaged or missing]")
		w.flip(older...)

		packs, _ := filepath.Glob(filepath.Join(w.dir, "snapshots", id, "*.tar.zst"))
		attachments, _ := filepath.Glob(w.dir + "/files/*")
		w.flip(packs...)
		w.must(os.Chmod(attachments[0], 0o600))
		w.must(os.Truncate(attachments[0], 3))
		lacking := []string{id + ": its working tree's snapshot is damaged",
			id + ": the attachment " + filepath.Base(attachments[0])}
		gaps := w.gaps()
		w.wantText(gaps, lacking...)
		if strings.Count(gaps, "conversation ") != strings.Count(gaps, id) {
			w.Errorf("a sound conversation is named in %s", gaps)
		}

		to := w.emptyPlace()
		to.Blobs = snapshot.Folder(w.TempDir())
		moved, err := to.Adopt(w.Context(), w.node.Store, w.dir)
		w.must(err)
		w.wantText(fmt.Sprint(moved.Gaps), lacking...)

		to = w.emptyPlace()
		to.Blobs = garblingStore{snapshot.Folder(w.TempDir()), attachments[0]}
		_, err = to.Adopt(w.Context(), w.node.Store, w.dir)
		w.wantText(fmt.Sprint(err), "does not give back what it was given")
		w.must(to.Store.CheckEmpty(w.Context()))
	})
}

// garblingStore stores one file in the place of every other.
type garblingStore struct {
	snapshot.BlobStore
	file string
}

func (s garblingStore) Put(ctx context.Context, group, name, _ string) error {
	return s.BlobStore.Put(ctx, group, name, s.file)
}

func TestLIFE2ABackupWaitsForASaveAndNamesOneThatFails(t *testing.T) {
	blobs := &flakyStore{BlobStore: snapshot.Folder(t.TempDir()), takes: 5 * time.Second}
	failing := &hangingStore{BlobStore: blobs}
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		w.same(w.gaps(), "[]")
		failing.refuses.Store(true)
		w.reply(ana, root, "{write b}")
		unsaved := fmt.Sprintf("[conversation %s: its working tree, as its last turn left it, is not saved]", w.newest().ID)
		w.same(w.gaps(), unsaved)
		w.restart()
		w.same(w.gaps(), unsaved)
	}, func(w *world) { w.blobs = failing })
}

// hangingStore can refuse what it is given, or hang once it has stored that.
type hangingStore struct {
	snapshot.BlobStore
	refuses, hangs atomic.Bool
}

func (s *hangingStore) Put(ctx context.Context, group, name, file string) error {
	if s.refuses.Load() {
		return os.ErrPermission
	}
	err := s.BlobStore.Put(ctx, group, name, file)
	if s.hangs.Load() {
		sleep(ctx, time.Minute/2)
	}
	return err
}

func (w *world) forget(id chat.ConversationID) string {
	w.Helper()
	gone, err := w.node.Ops.Forget(w.Context(), ops.Local, id)
	w.must(err)
	return strings.Join(gone.Copies, "\n")
}

func (w *world) wantGone(paths ...string) {
	w.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			w.Errorf("%s is still there", path)
		}
	}
}

func TestLIFE11WhatAKilledForkCopiedIsErased(t *testing.T) {
	for _, by := range []string{"forget", "the sweep"} {
		t.Run(by, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.ask("{write a}")
				id := w.newest().ID
				// The server dies between the copy and the commit.
				from, err := w.node.Ops.Trees.Await(w.Context(), id, 1<<40)
				w.must(err)
				w.must(w.node.Ops.Trees.Copy(w.Context(), from, "forkforkfork"))
				w.restart()
				w.pass(time.Minute)
				copied := w.dir + "/snapshots/forkforkfork"
				_, err = os.Stat(copied)
				w.must(err)
				if by == "forget" {
					w.same(w.forget(id), "")
				} else {
					w.week()
				}
				w.wantGone(copied)
			})
		})
	}
}

func TestLIFE11AForkWhoseOriginalIsErasedMeanwhileLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	blobs := &hangingStore{BlobStore: snapshot.Folder(folder)}
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		ana.say(at, "{say one}")
		id, path := w.newest().ID, at+"/posts/"+string(ana.last(at).ID)+"/fork"
		blobs.hangs.Store(true)
		refused := make(chan error)
		go func() {
			_, err := ana.Post(path)
			refused <- err
		}()
		w.pass(time.Second)
		w.forget(id)
		w.wantText(fmt.Sprint(<-refused), "the original was erased meanwhile")
		if left, _ := filepath.Glob(folder + "/*/*"); len(left) > 0 {
			w.Errorf("it left %v", left)
		}
	}, func(w *world) { w.blobs = blobs })
}

func TestLIFE11AFolderOfNoConversationIsErasedOrNamed(t *testing.T) {
	scenario(t, func(w *world) {
		kept := w.ask("{write kept}")
		w.ask("{write a}")
		id, store := w.newest().ID, w.dir+"/snapshots/"
		w.must(os.CopyFS(store+"copycopycopy", os.DirFS(store+string(id))))
		for _, name := range []string{"unknownsomeb", "the-owners-own"} {
			w.must(os.Mkdir(store+name, 0o700))
			w.must(os.WriteFile(store+name+"/aaaaaaaaaaaaaaaa.index", nil, 0o600))
		}
		w.same(w.forget(id),
			"the folder unknownsomeb in the snapshot store, which belongs to no conversation and is erased on 2000-01-08")
		w.wantGone(store + "copycopycopy")
		w.week()
		w.wantGone(store + "unknownsomeb")
		_, err := os.Stat(store + "the-owners-own/aaaaaaaaaaaaaaaa.index")
		w.must(err)
		w.wantAnswer(ana, kept, "{list}", "Files: kept.")
	})
}

func TestLIFE11ForgetSweepsLeftoversAndNamesTheCopiesThatStay(t *testing.T) {
	scenario(t, func(w *world) {
		elsewhere := w.TempDir()
		backup := func(name string) {
			_, err := w.place().Backup(w.Context(), elsewhere+name)
			w.must(err)
			w.pass(time.Minute)
		}
		plant := func(path string) string {
			w.must(os.MkdirAll(filepath.Dir(path), 0o700))
			w.must(os.WriteFile(path, []byte("petunia"), 0o600))
			w.must(os.Chtimes(path, time.Time{}, time.Now()))
			return path
		}
		backup("/before")
		plant(w.dir + "/backups/format-8.db")
		w.pass(11 * time.Minute)
		admin := w.visitor("kim", account.Owner)
		at := admin.channel("work", "roster", "echo")
		admin.say(at, "{write a}")
		id := w.newest().ID
		admin.do(at + "/posts/" + string(admin.last(at).ID) + "/fork")
		fork := w.newest().ID
		backup("/after")

		killed := plant(elsewhere + "/.backup-1")
		w.must(w.node.Store.Write(w.Context(), func(ctx context.Context, tx *store.Tx) error {
			return tx.SetCopy(ctx, store.SetCopyParams{Kind: "part", Path: killed, MadeAt: store.Now()})
		}))
		swept := []string{
			killed, plant(w.dir + "/.backup-2"), plant(w.dir + "/archive-3/0"), plant(w.dir + "/backups/part/db"),
		}
		named := []string{
			"conversation " + string(fork) + ", which is a fork", elsewhere + "/after, the backup of 2000-01-01",
			plant(elsewhere + "/.backup-4"),
			plant(w.dir + "/backups/format-9.db"), plant(w.dir + "/parley.db.migrated"), "deleted on 2000-01-31",
		}

		outcome, err := admin.Post("/threads/" + string(id) + "/forget")
		w.must(err)
		w.wantText(outcome.Get("dialog").Str, named...)
		w.wantAbsent(outcome.Get("dialog").Str, append(swept, "/before", "format-8")...)
		w.wantGone(swept...)

		w.stop()
		w.pass(31 * 24 * time.Hour)
		w.start()
		w.wantGone(w.dir+"/backups/format-9.db", w.dir+"/parley.db.migrated")
		w.wantAbsent(w.forget(fork), "migration")
	})
}

func TestLIFE11ABackupThatIsUnderWayIsNamedAndNotSwept(t *testing.T) {
	blobs := &flakyStore{BlobStore: snapshot.Folder(t.TempDir()), takes: 5 * time.Second}
	scenario(t, func(w *world) {
		w.ask("{write a}")
		id, elsewhere := w.newest().ID, w.TempDir()
		w.ask("{write b}")
		done := make(chan error)
		go func() {
			_, err := w.place().Backup(w.Context(), elsewhere+"/backup")
			done <- err
		}()
		w.pass(time.Second)
		w.wantText(w.forget(id), elsewhere+"/.backup-", "under way")
		w.must(<-done)
		copies, err := w.node.Store.ListCopies(w.Context())
		w.must(err)
		if slices.ContainsFunc(copies, func(c store.Copy) bool { return c.Path != elsewhere+"/backup" }) {
			w.Errorf("it is recorded as %+v", copies)
		}
	}, func(w *world) { w.blobs = blobs })
}
