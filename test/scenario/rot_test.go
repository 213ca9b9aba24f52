package scenario

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parley/internal/app/config"
	"parley/internal/app/ops"
	"parley/internal/app/server"
	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/lib/metrics"
	"parley/internal/people/account"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
	"parley/test/connectortest"
)

// flip changes one bit of each file, and so changes it back when it is called again.
func (w *world) flip(paths ...string) {
	w.Helper()
	if len(paths) == 0 {
		w.Fatal("there is nothing to damage")
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		w.must(err)
		content[len(content)/2] ^= 1
		w.must(os.WriteFile(path, content, 0o600))
	}
}

// age lets the real clock, which stamps files, move on. A capture reuses no file that has changed in its own tick.
func age() {
	pause := unix.NsecToTimespec(int64(25 * time.Millisecond))
	for errors.Is(unix.Nanosleep(&pause, &pause), unix.EINTR) {
	}
}

// planted begins a conversation whose file a is in a pack that later snapshots reuse.
func (w *world) planted() message {
	root := w.ask("{write a}{wait 2s}")
	age()
	w.pass(2 * time.Second)
	return root
}

func (w *world) wantAsleep() {
	w.Helper()
	if state := w.newest().State; state != "asleep" || w.folder() != "" {
		w.Fatalf("it is %s, with the folder %q", state, w.folder())
	}
}

func TestLIFE2RotInAWarmConversationIsMendedBeforeItsWorkingCopyGoes(t *testing.T) {
	for _, suffix := range []string{".tar.zst", ".index", ""} {
		t.Run("rot in *"+suffix, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.planted()
				w.reply(ana, root, "{write b}{wait 1s}")
				age()
				w.reply(ana, root, "{write c}{wait 2s}")
				age()
				w.pass(2 * time.Second)
				w.flip(w.objects(suffix)...)
				w.restart()
				w.wantAsleep()
				w.wantText(w.log.String(), "made again from the working tree")
				if suffix == ".tar.zst" {
					w.wantText(w.answer(ana, root, "!undo"), "Undone")
					w.wantAnswer(ana, root, "{list}", "Files: a b.")
					return
				}
				w.wantText(w.answer(ana, root, "!undo"), "is not kept")
				w.wantAnswer(ana, root, "{list}", "Files: a b c.")
			})
		})
	}
}

func TestLIFE2CMD9UndoMendsItsSnapshotFromTheWorkingCopy(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.planted()
		w.flip(w.objects(".tar.zst")...)
		w.reply(ana, root, "{write b}")
		w.wantText(w.answer(ana, root, "!undo"), "Undone")
		w.wantAnswer(ana, root, "{list}", "Files: a.")
	})
}

func TestLIFE2ASK13AHeldTurnGivesUpNoWorkingCopyForADamagedSnapshot(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		root := w.planted()
		w.flip(w.objects("")...)
		w.reply(ana, root, "{write early}{use bank_balance}{write loot}")
		w.wantAnswer(ana, root, "{list}", "Files: a.")

		// This turn has changed what the damaged pack held.
		w.flip(w.objects(".tar.zst")...)
		w.must(os.WriteFile(w.folder()+"/work/a", []byte("changed"), 0o600))
		w.wantText(w.answer(ana, root, "{use bank_balance}"), "the call was not made")
		w.restart()
		w.wantAnswer(ana, root, "{list}", "Files: a.")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestLIFE2AfterAPowerCutTheWorkingCopyStandsInForADamagedSnapshot(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.planted()
		w.crash()
		w.flip(w.objects("")...)
		w.must(os.WriteFile(w.folder()+"/copy", []byte(" another-boot"), 0o600))
		w.start()
		w.wantAsleep()
		w.wantAnswer(ana, root, "{list}", "Files: a.")
	})
}

func TestLIFE2WritesThroughAMappingOutlastAnUndoAndASleep(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write 000}")
		path := w.folder() + "/work/000"
		write := func(texts ...string) {
			f, err := os.OpenFile(path, os.O_RDWR, 0)
			w.must(err)
			memory, err := unix.Mmap(int(f.Fd()), 0, 3, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
			w.must(errors.Join(err, f.Close()))
			for _, text := range texts {
				copy(memory, text)
				age()
				w.reply(ana, root, "{say wrote}")
			}
			w.must(unix.Munmap(memory))
		}
		wantContent := func(want string) {
			w.reply(ana, root, "{say read}")
			content, err := os.ReadFile(path)
			w.must(err)
			w.same(string(content), want)
		}
		write("one", "two", "bad")
		w.reply(ana, root, "!undo")
		wantContent("two")
		write("six", "ten")
		w.restart()
		wantContent("ten")
	})
}

// slowBlobStore gives a byte a second, and counts them.
type slowBlobStore struct {
	snapshot.BlobStore
	slow atomic.Bool
	read atomic.Int64
}

type slowReader struct {
	io.ReadCloser
	blobs *slowBlobStore
}

func (s *slowBlobStore) GetFrom(ctx context.Context, group, name string, offset int64) (io.ReadCloser, error) {
	content, err := s.BlobStore.GetFrom(ctx, group, name, offset)
	if err != nil || !s.slow.Load() {
		return content, err
	}
	return slowReader{content, s}, nil
}

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	n, err := r.ReadCloser.Read(p[:1])
	r.blobs.read.Add(int64(n))
	return n, err
}

func TestLIFE2AMessageDoesNotWaitForTheCheckBeforeSleep(t *testing.T) {
	blobs := &slowBlobStore{BlobStore: snapshot.Folder(t.TempDir())}
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		blobs.slow.Store(true)
		w.pass(10 * time.Second)
		w.reply(ana, root, "{list}")
		w.pass(time.Second)
		w.wantText(w.last(root).Body(), "Files: a.")

		// Nor does a stopping server, beyond its bounds. The working copy stays until the check has passed.
		began := time.Now()
		w.stop()
		if took := time.Since(began); took > time.Minute || w.folder() == "" {
			w.Errorf("the stop took %v, and left %q", took, w.folder())
		}
		blobs.slow.Store(false)
		w.start()
		w.wantAsleep()
	}, briefly, func(w *world) { w.blobs = blobs })
}

func (w *world) damaged() (ids []chat.ConversationID) {
	all, err := w.node.Store.DamagedConversations(w.Context())
	w.must(err)
	for _, found := range all {
		ids = append(ids, found.ConversationID)
	}
	return ids
}

func metricsPage() string {
	page := httptest.NewRecorder()
	metrics.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return page.Body.String()
}

func (w *world) week() {
	w.stop()
	w.pass(7*24*time.Hour + time.Minute)
	w.start()
	// Periodic jobs begin once River has chosen its leader.
	w.pass(time.Minute)
}

func TestLIFE11RotInASleepingConversationIsFoundAndReported(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{write other}")
		root := w.ask("{write a}")
		id := w.newest().ID
		w.restart()
		packs, _ := filepath.Glob(filepath.Join(w.dir, "snapshots", string(id), "*.tar.zst"))
		w.flip(packs...)
		doctor := func() (string, error) { return server.CheckTrees(w.Context(), &config.Config{DataDir: w.dir}) }
		_, err := doctor()
		w.wantText(fmt.Sprint(err), "is damaged in "+string(id)+";")

		w.week()
		w.wantText(w.log.String(), "a sleeping conversation's snapshot is damaged",
			"conversation="+string(id)+" undo_only=false")
		w.same(fmt.Sprint(w.damaged()), fmt.Sprint([]chat.ConversationID{id}))
		// Other scenarios share the gauge, and set it to 0.
		for tries := 0; !strings.Contains(metricsPage(), `parley_damaged_snapshots{snapshot="newest"} 1`); tries++ {
			if tries == 100 {
				w.Fatal("the metric does not count it")
			}
			w.must(w.node.Ops.Trees.CountDamaged(w.Context()))
		}

		// The owner puts it back.
		w.flip(packs...)
		w.week()
		if _, err := doctor(); err != nil || len(w.damaged()) > 0 {
			w.Errorf("%v are still reported: %v", w.damaged(), err)
		}
		w.wantAnswer(ana, root, "{list}", "Files: a.")
	})
}

func TestLIFE11TheBackgroundCheckGoesOnWhereItRanOutOfTime(t *testing.T) {
	folder := t.TempDir()
	blobs := &slowBlobStore{BlobStore: snapshot.Folder(folder)}
	scenario(t, func(w *world) {
		w.ask("{write a}")
		w.restart()
		objects, _ := filepath.Glob(folder + "/*/*")
		var size int64
		for _, path := range objects {
			info, err := os.Stat(path)
			w.must(err)
			size += info.Size()
		}
		// The index is read last.
		w.flip(slices.DeleteFunc(objects, func(path string) bool { return !strings.HasSuffix(path, ".index") })...)
		blobs.slow.Store(true)
		w.week()
		runs := 1
		for ; len(w.damaged()) == 0 && runs < 200; runs++ {
			began := time.Now()
			w.must(w.node.Ops.Trees.Scrub(w.Context()))
			if took := time.Since(began); took > 20*time.Second {
				w.Fatalf("a run took %v", took)
			}
		}
		// The job itself may read a part again beside these runs.
		if read := blobs.read.Load(); len(w.damaged()) == 0 || runs < 3 || read > 2*size {
			w.Errorf("%d runs read %d bytes of %d, and found %v", runs, read, size, w.damaged())
		}
	}, func(w *world) { w.blobs = blobs })
}

func TestROOM2DIFF9CheckoutsAndForksNeverUseTheTurnBefore(t *testing.T) {
	blobs := &flakyStore{BlobStore: snapshot.Folder(t.TempDir()), takes: 7 * time.Second}
	scenario(t, func(w *world) {
		var files []os.DirEntry
		w.node.Ops.Inspect = func(_ context.Context, dir, _ string, _ func(sandbox.Box) error) (err error) {
			files, err = os.ReadDir(dir + "/work")
			return err
		}
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		ana.say(at, "{write a}")
		id := w.newest().ID
		checkOut := func() string {
			err := w.node.Ops.Checkout(w.Context(), ops.Local, id, nil)
			return fmt.Sprint(files, err)
		}
		w.pass(time.Minute)
		ana.say(at, "{write b}")
		w.same(checkOut(), "[- a - b] <nil>")

		blobs.down.Store(true)
		ana.say(at, "{write c}")
		unsaved := at + "/posts/" + string(ana.last(at).ID) + "/fork"
		w.pass(time.Minute)
		w.wantText(checkOut(), "nothing was checked out", "not saved yet")
		ana.refused("not saved yet", unsaved)

		blobs.down.Store(false)
		ana.say(at, "{write d}")
		last := at + "/posts/" + string(ana.last(at).ID) + "/fork"
		w.pass(time.Minute)
		ana.refused("could not be saved", unsaved)
		fork := ana.do(last)
		ana.say(fork, "{list}")
		w.wantText(ana.answers(fork, "main"), "Files: a b c d.")
	}, func(w *world) { w.blobs = blobs })
}

func TestLIFE11OnlyTheSaveThatDoesNotFitIsRefused(t *testing.T) {
	scenario(t, func(w *world) {
		var room atomic.Int64
		room.Store(1 << 20)
		w.node.Ops.Trees.Room = func() int64 {
			spooled, _ := filepath.Glob(w.dir + "/conversations/*/outgoing/*")
			left := room.Load()
			for _, path := range spooled {
				if info, err := os.Stat(path); err == nil {
					left -= info.Size()
				}
			}
			if left < 0 {
				w.Errorf("a save took %d bytes of the reserve", -left)
			}
			return left
		}
		large := w.ask("{write a}")
		folder, id := w.folder(), w.newest().ID
		w.must(os.WriteFile(folder+"/work/big", noise(3<<20), 0o600))
		w.reply(ana, large, "{write b}")
		w.wantText(w.answer(ana, large, "{list}"), "Files: a b big.", "too little room for its snapshot")
		small := w.ask("{write c}")
		w.pass(10 * time.Second)
		w.same(w.folder(), folder)
		w.wantAnswer(ana, small, "{list}", "Files: c.")

		room.Store(8 << 20)
		w.reply(ana, large, "{list}")
		w.pass(10 * time.Second)
		w.same(w.folder(), "")
		room.Store(10 << 10)
		w.wantText(w.answer(ana, large, "{list}"), "too little room for the saved working tree", "Nothing is lost")
		err := w.node.Ops.Checkout(w.Context(), ops.Local, id, nil)
		w.wantText(fmt.Sprint(err), "too little room")
		room.Store(8 << 20)
		w.wantAnswer(ana, large, "{list}", "Files: a b big.")
	}, briefly)
}

func noise(n int) []byte {
	content := make([]byte, n)
	_, _ = rand.Read(content) // it never fails
	return content
}
