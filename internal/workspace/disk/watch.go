package disk

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parley/internal/lib/async"
)

// Sandbox is what a Guard needs of the sandbox that it watches.
type Sandbox struct {
	// Folders are the host folders that the sandbox can write to.
	Folders []string
	// Limit is the most bytes that the folders may take, or 0 for any number.
	Limit int64
	// DeletedBytes is the space of the files that its processes have deleted and still hold open.
	DeletedBytes func() int64
	// Kill ends all its processes and waits for them.
	Kill func()
}

// Overrun says why a sandbox was stopped.
type Overrun struct {
	// FilledDisk is true if the sandbox was filling the disk, and false if it passed its own Limit.
	FilledDisk  bool
	Used, Limit int64
	// Removed lists the files that were removed to make room, largest first. Only a full disk costs files.
	Removed []File
}

// Watch is a Guard's view of one sandbox.
type Watch struct {
	guard   *Guard
	sandbox Sandbox
	stopped chan struct{}

	// stopping is held while the sandbox is stopped and its files are removed. It guards closed and overrun.
	stopping sync.Mutex
	closed   bool
	overrun  *Overrun

	// These are under the guard's lock. since is when the turn began, and freeThen the disk's free space at that time.
	since    time.Time
	freeThen int64
	// The sandbox is measured again once the guard's consumed has passed measureAfter, or at measureBy.
	measureAfter int64
	measureBy    time.Time
}

// BeginTurn says that what is written from now on is a new turn's.
func (w *Watch) BeginTurn() {
	// Files get their times from the coarse clock, which lags behind the ordinary one.
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // every Linux has this clock
	free := w.guard.space().Free
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	w.since, w.freeThen = time.Unix(now.Unix()), free
}

// Stopped is closed when the guard stops the sandbox.
func (w *Watch) Stopped() <-chan struct{} { return w.stopped }

// Overrun is nil unless the guard has stopped the sandbox.
func (w *Watch) Overrun() *Overrun {
	w.stopping.Lock()
	defer w.stopping.Unlock()
	return w.overrun
}

// Close ends the watch. If the guard is removing the sandbox's files, it waits for that.
func (w *Watch) Close() {
	w.guard.mu.Lock()
	delete(w.guard.watches, w)
	w.guard.mu.Unlock()

	w.stopping.Lock()
	defer w.stopping.Unlock()
	w.closed = true
}

func (w *Watch) turn() (since time.Time, freeThen int64) {
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	return w.since, w.freeThen
}

func (w *Watch) measure() usage {
	since, _ := w.turn()
	u := measure(w.sandbox.Folders, since)
	deleted := w.sandbox.DeletedBytes()
	u.total += deleted
	u.written += deleted
	return u
}

// stop kills the sandbox. If the disk is still short of room after that, it removes what the turn wrote.
func (w *Watch) stop(overrun Overrun) {
	w.stopping.Lock()
	defer w.stopping.Unlock()
	if w.closed {
		return
	}
	if !async.IsClosed(w.stopped) {
		close(w.stopped)
	}
	w.sandbox.Kill()
	if space := w.guard.space(); overrun.FilledDisk && space.Free < 2*space.Reserve() {
		overrun.Removed = w.measure().trim()
	}
	w.overrun = &overrun
}
