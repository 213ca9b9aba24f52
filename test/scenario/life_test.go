package scenario

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/workspace/snapshot"
)

// folder is the working copy of the only conversation that has one.
func (w *world) folder() string {
	found, _ := filepath.Glob(filepath.Join(w.dir, "conversations/*"))
	return strings.Join(found, " ")
}

func (w *world) objects(suffix string) []string {
	found, _ := filepath.Glob(filepath.Join(w.dir, "snapshots/*/*"+suffix))
	return found
}

// newest is the conversation that began last.
func (w *world) newest() resource.Thread {
	w.Helper()
	page, err := w.node.Ops.Threads(w.Context(), ops.Local, ops.Listing{Limit: 50})
	if err != nil || len(page.Threads) == 0 {
		w.Fatalf("there is no conversation: %v", err)
	}
	return slices.MaxFunc(page.Threads, func(a, b resource.Thread) int { return a.Started.Compare(b.Started) })
}

// answer sends a reply, and returns all that its answer shows.
func (w *world) answer(user string, in message, text string) string {
	w.reply(user, in, text)
	return strings.TrimSpace(w.last(in).Body() + "\n" + w.last(in).Plain())
}

func (w *world) wantAnswer(user string, in message, text, want string) {
	w.Helper()
	if got := w.answer(user, in, text); got != want {
		w.Errorf("%s: got %q, want %q", text, got, want)
	}
}

func briefly(w *world) { w.settings.WarmFor = 5 * time.Second }

func TestLIFE2ROOM9AConversationSleepsAndResumes(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}{wait 2s}")
		states := []string{w.newest().State}
		w.pass(4 * time.Second)
		w.reply(ana, root, "{write b}")
		states = append(states, w.newest().State)
		if w.agent.starts != 1 {
			w.Errorf("a warm conversation started %d processes", w.agent.starts)
		}
		updated := w.newest().Updated
		w.pass(5 * time.Second)
		states = append(states, w.newest().State)
		if fmt.Sprint(states) != "[running warm asleep]" || w.newest().Updated != updated {
			w.Errorf("its states were %v, or sleep counted as an update", states)
		}
		awake := regexp.MustCompile(`internal/(pipeline/(conversation|turn)|workspace/worktree)[./]`)
		stacks := make([]byte, 1<<24)
		if w.agent.open != 0 || w.folder() != "" || awake.Match(w.ownStacks(stacks)) {
			w.Errorf("asleep, it has %d processes, the folder %q, or a goroutine", w.agent.open, w.folder())
		}
		w.restart()
		w.wantAnswer(ben, root, "{list}", "Files: a b.")
		w.wantPrompt("!parley-transcript")
	}, briefly)
}

// ownStacks has the goroutines of this scenario's bubble.
func (w *world) ownStacks(buffer []byte) (own []byte) {
	all := bytes.Split(buffer[:runtime.Stack(buffer, true)], []byte("\n\n"))
	bubble := regexp.MustCompile(`synctest bubble \d+\]`).Find(all[0])
	for _, stack := range all {
		if bytes.Contains(stack, bubble) {
			own = append(own, stack...)
		}
	}
	return own
}

func TestCMD9UndoTakesBackOneTurn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!undo")
		w.wantText(w.last(root).Plain(), "no turn to undo")
		w.reply(ana, root, "{write a}")
		w.wantText(w.answer(ana, root, "!undo"), "Undone", "effects outside the sandbox")
		w.wantAnswer(ana, root, "{list}{write kept}", "Files: .\n\nWrote.")
		w.reply(ana, root, "second {write b}")
		w.reply(ana, root, "regretted {write c}{wait 3s}")
		w.wantText(w.answer(ana, root, "!undo"), "between turns")
		w.pass(10 * time.Second)
		w.wantText(w.answer(ben, root, "!undo"), "Only the person who asked")
		w.users = []account.Account{{Name: "ben", Role: account.Operator, Identities: []chat.Identity{"slack:" + ben}}}
		w.reload()
		w.agent.with(func() { w.agent.startsIn = time.Minute })
		w.reply(ana, root, "stopped early")
		w.reply(ana, root, "!stop")
		w.agent.with(func() { w.agent.startsIn = 0 })
		w.wantText(w.answer(ana, root, "!undo"), "had changed nothing")
		w.wantText(w.answer(ben, root, "!undo"), "Undone", "as the turn before left them")
		w.wantText(w.answer(ben, root, "!undo"), "Nothing was undone", "one turn")

		w.wantAnswer(ana, root, w.echo.Mention()+" {list}", "Files: b kept.")
		w.wantPrompt("!regretted", "!stopped early")
		w.agent.with(func() { w.agent.forgets = true })
		w.restart()
		w.reply(ana, root, "{list}")
		w.wantPrompt("<parley-transcript>", "second", "!regretted", "!{write a}")
		page, _ := w.node.Ops.Transcript(w.Context(), ops.Local, w.newest().ID, 0, 9)
		if len(page.Turns) != 7 || !page.Turns[3].Undone || page.Turns[2].Undone {
			w.Errorf("the transcript is %+v", page.Turns)
		}
	}, briefly)
}

func TestCMD9UndoDoesNotBringBackWhatNewDropped(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		w.reply(ana, root, "!new")
		w.reply(ana, root, "{write b}")
		w.reply(ana, root, "!undo")
		w.wantAnswer(ana, root, "{list}", "Files: a.")
		w.wantPrompt("!{write")
		if w.agent.memory != "" {
			w.Error("the memory from before !new was reopened")
		}
	})
}

func TestLIFE11ADamagedSnapshotIsNeverRestoredAndTheLossIsTold(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		w.reply(ana, root, "{write b}")
		w.pass(time.Second)
		older := w.objects("")
		w.reply(ana, root, "{write c}")
		w.pass(10 * time.Second)
		if n := len(w.objects(".index")); n != 2 {
			w.Errorf("%d snapshots are kept", n)
		}
		for _, path := range w.objects(".tar.zst") {
			if !slices.Contains(older, path) {
				_ = os.Truncate(path, 20)
			}
		}
		w.wantText(w.answer(ana, root, "{list}"), "Files: a b.", "lacks the changes of the last 1 turn(s)")
		w.wantPrompt("<parley-transcript>", "{write c}", "lacks all changes made in the last 1 turn", "!{write b}")
		w.wantAnswer(ana, root, "{list}", "Files: a b.")

		w.pass(10 * time.Second)
		_ = os.Rename(filepath.Join(w.dir, "snapshots"), filepath.Join(w.dir, "away"))
		w.wantText(w.answer(ana, root, "{list}"), "could not be fetched", "Nothing is lost")
		_ = os.Mkdir(filepath.Join(w.dir, "snapshots"), 0o700)
		// A store that is merely the wrong one costs nothing, however often people try.
		for range 2 {
			w.wantText(w.answer(ana, root, "{list}"), "damaged or missing", "!new")
		}
		_, _ = os.Remove(filepath.Join(w.dir, "snapshots")),
			os.Rename(filepath.Join(w.dir, "away"), filepath.Join(w.dir, "snapshots"))
		w.wantAnswer(ana, root, "{list}", "Files: a b.")

		w.pass(10 * time.Second)
		for _, path := range w.objects(".index") {
			_ = os.Truncate(path, 20)
		}
		sound := w.objects(".tar.zst")
		w.wantText(w.answer(ana, root, "{list}"), "damaged or missing")
		w.wantText(w.answer(ana, root, "!new"), "empty working tree")
		w.wantText(w.answer(ana, root, "{list}"), "Files: .")
		for range 3 {
			w.reply(ana, root, "{write d}")
		}
		left := w.objects(".tar.zst")
		if slices.ContainsFunc(sound, func(path string) bool { return !slices.Contains(left, path) }) {
			w.Error("what could have been rescued is gone")
		}
	}, briefly)
}

// flakyStore is a store that is slow, or down.
type flakyStore struct {
	snapshot.BlobStore
	down  atomic.Bool
	takes time.Duration
}

func (s *flakyStore) Put(ctx context.Context, group, name, file string) error {
	if !sleep(ctx, s.takes) || s.down.Load() {
		return errors.New("the store is down")
	}
	return s.BlobStore.Put(ctx, group, name, file)
}

func (s *flakyStore) Get(ctx context.Context, group, name string) (io.ReadCloser, error) {
	if s.down.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return s.BlobStore.Get(ctx, group, name)
}

func TestLIFE2AStoreThatStallsIsGivenUpOn(t *testing.T) {
	blobs := &flakyStore{BlobStore: snapshot.Folder(t.TempDir())}
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		w.reply(ana, root, "{write b}")
		blobs.down.Store(true)
		w.reply(ana, root, "!undo")
		w.pass(time.Minute)
		w.wantText(w.last(root).Plain(), "Nothing was undone")
		blobs.down.Store(false)
		w.wantAnswer(ana, root, "{list}", "Files: a b.")
	}, func(w *world) { w.blobs = blobs })
}

func TestLIFE2ATreeThatCannotBeSavedStays(t *testing.T) {
	blobs := &flakyStore{BlobStore: snapshot.Folder(t.TempDir())}
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		blobs.down.Store(true)
		w.reply(ana, root, "{write b}")
		w.wantText(w.answer(ana, root, "{write c}"), "could not be saved", "It is whole")
		w.pass(10 * time.Second)
		if w.folder() == "" {
			w.Fatal("the only copy was removed")
		}
		blobs.down.Store(false)
		w.restart()
		w.pass(5 * time.Second)
		if w.folder() != "" {
			w.Error("it was not saved once the store was back")
		}
		w.wantAnswer(ana, root, "{list}", "Files: a b c.")
	}, briefly, func(w *world) { w.blobs = blobs })
}

func TestLIFE2ACrashDuringAnUploadLosesNothing(t *testing.T) {
	for _, disk := range []string{"kept", "lost", "rebooted", "emptied"} {
		t.Run(disk, func(t *testing.T) {
			blobs := &flakyStore{BlobStore: snapshot.Folder(t.TempDir()), takes: 3 * time.Second}
			scenario(t, func(w *world) {
				root := w.ask("{write a}")
				w.pass(10 * time.Second)
				w.reply(ana, root, "{write b}")
				// This one does not wait for the upload.
				w.wantAnswer(ana, root, "{list}", "Files: a b.")
				blobs.down.Store(true)
				w.crash()
				blobs.down.Store(false)
				want := "Files: a b."
				switch disk {
				case "lost":
					want, _ = "Files: a.\nThe newest state", os.RemoveAll(w.folder())
				case "emptied":
					_ = os.Truncate(w.folder()+"/copy", 0)
				case "rebooted":
					_, _ = os.WriteFile(w.folder()+"/copy", []byte(" another-boot"), 0o600), os.RemoveAll(w.folder()+"/outgoing")
				}
				w.start()
				w.pass(30 * time.Second)
				if w.folder() != "" {
					w.Error("it did not go to sleep")
				}
				if got := w.answer(ana, root, "{list}"); !strings.HasPrefix(got, want) || disk != "lost" && got != want {
					w.Errorf("got %q", got)
				}
			}, func(w *world) { w.blobs = blobs })
		})
	}
}

func TestLIFE2SnapshotsFollowAChangeOfStore(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		w.blobs = snapshot.Folder(w.TempDir())
		w.restart()
		w.wantAnswer(ana, root, "{write b}{list}", "Wrote.\n\nFiles: a b.")
		w.reply(ana, root, "{write c}")
		w.restart()
		if len(w.objects("")) > 0 {
			w.Errorf("the data folder still has %v", w.objects(""))
		}
		w.wantAnswer(ana, root, "{list}", "Files: a b c.")
	})
}

func TestLIFE11ForgetErasesForGood(t *testing.T) {
	scenario(t, func(w *world) {
		other := w.ask("{say other}")
		root := w.ask(strings.Repeat("petunia ", 2000) + "{write petunia}")
		w.reply(ana, root, "{say petunia}{tool 1h}")
		w.reply(ben, root, "{say waiting}")
		id := w.newest().ID
		if _, err := w.node.Ops.Forget(w.Context(), ops.Local, id); err != nil {
			w.Fatal(err)
		}
		w.pass(5 * time.Second)
		w.wantText(strings.Join(screen(w.echo, root), "|"), "erased", "Send it again")
		w.wantStatus(root, "")
		w.wantNotStored("petunia")
		if found, _ := filepath.Glob(filepath.Join(w.dir, "*", string(id))); len(found) > 0 || w.agent.open != 1 {
			w.Errorf("it left %v, and %d processes run", found, w.agent.open)
		}
		w.wantAnswer(ana, root, "{list}", "Files: .")

		w.stop()
		w.pass(48 * time.Hour)
		w.start()
		w.reply(ana, other, "{say again}")
		w.forgetAfter = 24 * time.Hour
		w.restart()
		// Periodic jobs begin once River has chosen its leader, and are polled for.
		w.pass(time.Minute)
		page, _ := w.node.Ops.Threads(w.Context(), ops.Local, ops.Listing{Limit: 9})
		if len(page.Threads) != 1 || !strings.Contains(other.Link(), path.Base(page.Threads[0].Link)) {
			w.Errorf("after forget_after, there are %+v", page.Threads)
		}
	})
}
