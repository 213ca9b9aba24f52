package disk

import (
	"sync"
	"time"

	"parley/internal/lib/async"
)

// Sandbox is what a Guard needs of the sandbox that it watches.
type Sandbox struct {
	// Folders are the host folders that the sandbox can write to.
	Folders []string
	// Protected are the folders inside those from which nothing is ever removed.
	Protected []string
	// Base is the host folder with the lower layers, if Folders are upper layers. Each has the name of its upper layer.
	Base string
	// CopiedAt is when a base was copied into Folders, or zero. What has not changed since does not count as theirs.
	CopiedAt time.Time
	// Limit is the most bytes that the folders may take, or 0 for any number.
	Limit int64
	// SavedSizes lists the files that the last finished turn left. Each path begins with the name of one of Folders.
	SavedSizes func() map[string]int64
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
	// Removed lists what was removed to make room. Only a full disk costs files.
	Removed []Removal
	// RoomToRestore is the bytes that are sure to be left for a restore, once the files that stay have been saved.
	RoomToRestore int64
	// Undoable is true if an undo would return to before the turn. The sandbox's workspace sets it.
	Undoable bool
	// Lost is the only field that is set for a sandbox on another machine that has gone, which is no doing of the
	// guard's. It is a sandbox.Lost's Cause. The sandbox's workspace sets it.
	Lost string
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

	// The rest is under the guard's lock.
	baseline baseline
	mark     mark
	// The limit is checked again once the guard's consumed has passed checkAfter, or at checkBy.
	checkAfter int64
	checkBy    time.Time
	// leastUsed is the smallest size at any check of the limit.
	leastUsed int64
}

// mark is the last moment at which the disk had room and the sandbox was sampled. What the sandbox has added since is
// what it is writing now.
type mark struct {
	free, growth amount
}

// BeginTurn says that what is written from now on is a new turn's.
func (w *Watch) BeginTurn() { w.resetBaseline() }

// EndTurn says that the files are a finished turn's, so that none of them is ever removed. It waits only if the disk
// is all but full, since a turn that has just filled it must not get away by ending.
func (w *Watch) EndTurn() {
	w.relieveIfCritical()
	w.resetBaseline()
}

// relieveIfCritical does not wait for the guard's lock on a disk that has room.
func (w *Watch) relieveIfCritical() {
	if w.guard.space().critical() {
		w.guard.relieve()
	}
}

func (w *Watch) resetBaseline() {
	space := w.guard.space()
	start := mark{free: space.free()}
	// Files that are already deleted are no growth. On a disk with more room, Watch.sample counts them in time.
	if space.tight() {
		start.growth.bytes = w.sandbox.DeletedBytes()
	}
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	w.baseline = baseline{since: fileClock(), copiedAt: w.sandbox.CopiedAt}
	w.mark = start
	async.Notify(w.guard.changed)
}

// Stopped is closed when the guard stops the sandbox.
func (w *Watch) Stopped() <-chan struct{} { return w.stopped }

// Overrun is nil unless the guard has stopped the sandbox.
func (w *Watch) Overrun() *Overrun {
	w.stopping.Lock()
	defer w.stopping.Unlock()
	return w.overrun
}

// Close ends the watch. If the guard is removing the sandbox's files, or has to, it waits for that.
func (w *Watch) Close() {
	w.relieveIfCritical()
	w.guard.forget(w)
	w.stopping.Lock()
	defer w.stopping.Unlock()
	w.closed = true
}

func (w *Watch) state() (baseline, mark) {
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	return w.baseline, w.mark
}

func (w *Watch) measure(from baseline) usage {
	used := measure(w.sandbox.Folders, from)
	deleted := w.sandbox.DeletedBytes()
	used.total.bytes += deleted
	used.growth.bytes += deleted
	return used
}

// needsSample is true when the free space has changed by a quarter since the mark. So whoever fills the disk writes
// at least three quarters of what goes after the last mark, even if it is too fast for any further sample. A disk
// with much room costs a turn no walk at all.
func (w *Watch) needsSample(space Space) bool {
	from, last := w.state()
	if from.census == nil && space.tight() {
		return true
	}
	change := space.free().minus(last.free)
	distance := amount{max(change.bytes, -change.bytes), max(change.inodes, -change.inodes)}
	return !space.Low() && !last.free.dividedBy(4).covers(distance)
}

// sample moves the mark, and takes the census if it is missing.
func (w *Watch) sample() {
	from, _ := w.state()
	used, from := sample(w.sandbox.Folders, from)
	used.growth.bytes += w.sandbox.DeletedBytes()
	space := w.guard.space()

	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	if !w.baseline.since.Equal(from.since) {
		return // a turn began or ended meanwhile
	}
	w.baseline = from
	// A later mark would hide what has made the disk low.
	if !space.Low() {
		w.mark = mark{free: space.free(), growth: used.growth}
	}
}

// stopAtLimit kills the sandbox, and leaves its files.
func (w *Watch) stopAtLimit(used int64) {
	w.stopping.Lock()
	defer w.stopping.Unlock()
	if w.closed || w.overrun != nil {
		return
	}
	w.kill()
	w.overrun = &Overrun{Used: used, Limit: w.sandbox.Limit}
}

// stopAtFullDisk kills the sandbox. If the disk is still low after that, it takes back some of the sandbox's growth.
func (w *Watch) stopAtFullDisk(scarce resource) {
	w.stopping.Lock()
	defer w.stopping.Unlock()
	if w.closed {
		return
	}
	// The baseline is read first, since the kill ends the turn.
	from, _ := w.state()
	w.kill()
	overrun := &Overrun{FilledDisk: true, Limit: w.sandbox.Limit}
	overrun.Removed = reclaim(w.sandbox, from, w.guard.space(), scarce)
	// Many small files can use up both resources together.
	if space := w.guard.space(); scarce == diskBytes && space.FreeInodes < space.reserve().inodes {
		overrun.Removed = append(overrun.Removed, reclaim(w.sandbox, from, space, diskInodes)...)
	}

	left, space := measure(w.sandbox.Folders, from).total, w.guard.space()
	overrun.Used = left.bytes
	// The next snapshot may take as much as the files do, and a restore keeps them until it is whole.
	room := space.free().minus(space.reserve()).minus(left)
	if space.Inodes == 0 || room.inodes > 0 {
		overrun.RoomToRestore = room.bytes
	}
	w.overrun = overrun
}

func (w *Watch) kill() {
	if !async.IsClosed(w.stopped) {
		close(w.stopped)
	}
	w.sandbox.Kill()
}
