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

	"golang.org/x/sys/unix"
)

const mebibyte = 1 << 20

// rig is a disk of 100 MiB, whose free space is what its folder and outside leave.
type rig struct {
	*testing.T
	dir     string
	guard   *Guard
	outside atomic.Int64
	// inodes is 0 for a disk that has no fixed number of them.
	inodes int64
	// saved is what the last snapshot holds.
	saved map[string]int64
}

func run(t *testing.T, test func(*rig)) { runWithInodes(t, 0, test) }

func runWithInodes(t *testing.T, inodes int64, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, dir: t.TempDir(), inodes: inodes}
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
	used := measure([]string{r.dir}, baseline{}).total
	return Space{
		Total: total, Free: max(total-r.outside.Load()-used.bytes, 0),
		Inodes: r.inodes, FreeInodes: max(r.inodes-used.inodes, 0),
	}
}

func (r *rig) watch(name string, limit int64) *Watch {
	defer r.pass()
	return r.guard.Watch(r.sandbox(name, limit))
}

func (r *rig) sandbox(name string, limit int64) Sandbox {
	return Sandbox{
		Folders:      []string{r.path(name)},
		Protected:    []string{r.path(name + "/.memory")},
		Limit:        limit,
		SavedSizes:   func() map[string]int64 { return r.saved },
		DeletedBytes: func() int64 { return 0 },
		Kill:         func() {},
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// pass lets the guard act. It also waits for a tick of the clock that stamps files, which is the real one.
func (r *rig) pass() {
	time.Sleep(2 * fastPoll)
	synctest.Wait()
	from := fileClock()
	for {
		var stamp unix.Timespec
		r.must(unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &stamp))
		if time.Unix(stamp.Unix()).After(from) {
			return
		}
	}
}

// add appends to a file, faster than the guard can see.
func (r *rig) add(name string, content []byte) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	f, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	r.must(err)
	defer f.Close()
	_, err = f.Write(content)
	r.must(err)
}

func (r *rig) write(name string, size int) {
	r.add(name, make([]byte, size))
	r.pass()
}

// fill appends to a file until the disk is full.
func (r *rig) fill(name string) { r.write(name, int(r.space().Free)) }

func (r *rig) beginTurn(w *Watch) {
	w.BeginTurn()
	r.pass()
}

func (r *rig) endTurn(w *Watch) {
	w.EndTurn()
	r.pass()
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
		r.outside.Store(r.space().Free)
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
			r.Errorf("the ballast has %v of %v", b.size(), b.fullSize())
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
		time.Sleep(checkEvery + time.Second)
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
		time.Sleep(checkEvery + time.Second)
		if w.Overrun() != nil {
			r.Fatal("the next turn was stopped before it could clean up")
		}
		r.write("agent/c", 5*mebibyte)
		if w.Overrun() == nil {
			r.Error("the next turn could grow")
		}
	})
}
