package disk

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const mebibyte = 1 << 20

// rig is a disk of 100 MiB, whose free space is what its folder and outside leave.
type rig struct {
	*testing.T
	dir     string
	guard   *Guard
	outside atomic.Int64
}

func run(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, dir: t.TempDir()}
		r.guard = NewGuard(r.dir, r.space, slog.New(slog.DiscardHandler))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go r.guard.Run(ctx)
		synctest.Wait()
		test(r)
	})
}

func (r *rig) space() Space {
	const total = 100 * mebibyte
	return Space{Total: total, Free: max(total-r.outside.Load()-measure([]string{r.dir}, time.Time{}).total, 0)}
}

func (r *rig) watch(name string, limit int64) *Watch {
	return r.guard.Watch(Sandbox{
		Folders: []string{filepath.Join(r.dir, name)}, Limit: limit, DeletedBytes: func() int64 { return 0 }, Kill: func() {},
	})
}

func (r *rig) write(path string, size int) {
	path = filepath.Join(r.dir, path)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, make([]byte, size), 0o600))
	time.Sleep(time.Second)
	synctest.Wait()
}

// beginTurn waits for the clock that stamps files, which is the real one, to pass what has been written.
func (r *rig) beginTurn(w *Watch) {
	for w.BeginTurn(); w.measure().written > 0; {
		w.BeginTurn()
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantFile(path string, there bool) {
	r.Helper()
	if _, err := os.Stat(filepath.Join(r.dir, path)); (err == nil) != there {
		r.Errorf("%s: got %v, want there=%v", path, err, there)
	}
}

func TestLIFE11OnlyTheSandboxThatFillsTheDiskIsStoppedAndOnlyItsLargeNewFilesGo(t *testing.T) {
	run(t, func(r *rig) {
		r.write("filler/earlier", 20*mebibyte)
		filler, other := r.watch("filler", 0), r.watch("other", 0)
		r.beginTurn(filler)
		r.write("other/build", 10*mebibyte)
		r.write("filler/edit.go", 100)
		r.write("filler/deep/huge", 65*mebibyte)

		got := filler.Overrun()
		if got == nil || !got.FilledDisk || len(got.Removed) != 1 || got.Removed[0].Path != "filler/deep/huge" {
			r.Fatalf("got %+v", got)
		}
		if other.Overrun() != nil || r.guard.Low() {
			r.Errorf("the other was stopped, or the disk is still low: %+v", r.space())
		}
		for _, kept := range []string{"filler/earlier", "filler/edit.go", "other/build"} {
			r.wantFile(kept, true)
		}
		r.wantFile("filler/deep/huge", false)
	})
}

func TestLIFE11NoSandboxPaysForADiskThatSomethingElseFills(t *testing.T) {
	run(t, func(r *rig) {
		w := r.watch("agent", 0)
		r.write("agent/build", 10*mebibyte)
		r.outside.Store(100*mebibyte - (100*mebibyte - r.space().Free))
		if !r.guard.MakeRoom() || r.space().Free == 0 {
			r.Errorf("the ballast gave no room: %+v", r.space())
		}
		if w.Overrun() != nil {
			r.Errorf("got %+v", w.Overrun())
		}
		r.wantFile("agent/build", true)

		r.outside.Store(200 * mebibyte)
		for range ballastParts {
			r.guard.MakeRoom()
		}
		if r.guard.MakeRoom() {
			r.Error("an empty ballast claims to have made room")
		}
		r.outside.Store(0)
		time.Sleep(2 * idlePoll)
		if b := r.guard.ballast; b.size() != b.fullSize() {
			r.Errorf("the ballast has %d of %d bytes", b.size(), b.fullSize())
		}
	})
}

func TestLIFE11ASandboxPastItsLimitKeepsItsFilesAndMayCleanUpButNotGrow(t *testing.T) {
	run(t, func(r *rig) {
		w := r.watch("agent", 20*mebibyte)
		r.write("agent/a", 15*mebibyte)
		r.must(os.Link(filepath.Join(r.dir, "agent/a"), filepath.Join(r.dir, "agent/same")))
		r.must(os.WriteFile(filepath.Join(r.dir, "agent/sparse"), nil, 0o600))
		r.must(os.Truncate(filepath.Join(r.dir, "agent/sparse"), 49<<30))
		time.Sleep(measureEvery + time.Second)
		if w.Overrun() != nil {
			r.Fatalf("a hole or a second name was counted: %+v", w.Overrun())
		}
		r.write("agent/b", 10*mebibyte)
		if got := w.Overrun(); got == nil || got.FilledDisk || got.Used < 25*mebibyte || got.Removed != nil {
			r.Fatalf("got %+v", got)
		}
		w.Close()

		w = r.watch("agent", 20*mebibyte)
		r.beginTurn(w)
		r.write("agent/notes", mebibyte)
		time.Sleep(measureEvery + time.Second)
		if w.Overrun() != nil {
			r.Fatal("the next turn was stopped before it could clean up")
		}
		r.write("agent/c", 5*mebibyte)
		if w.Overrun() == nil {
			r.Error("the next turn could grow")
		}
	})
}
