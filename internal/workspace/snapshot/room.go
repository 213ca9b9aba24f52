package snapshot

import (
	"errors"
	"io"
	"sync"
)

// ErrNoRoom means that the work was given up before it took the disk space that is kept free.
var ErrNoRoom = errors.New("the server's disk has too little room for it")

const (
	// maxMargin is the most that large work leaves free besides the reserve, for the turns that write meanwhile.
	maxMargin = 64 << 20
	// maxUnchecked is the most that is written between two looks at the disk.
	maxUnchecked = 1 << 20
)

// RoomToRestore is about the most room that a restore of the snapshot asks for.
func (r Ref) RoomToRestore() int64 {
	var content int64
	for _, pack := range r.Packs {
		content += pack.Holds
	}
	return content + min(content/4, maxMargin) + maxUnchecked
}

// spaceGuard stops a capture, a restore or a copy before it fills the disk. What each will write is not known
// ahead, because of compression and holes.
type spaceGuard struct {
	// room is nil for no limit.
	room func() int64

	mu               sync.Mutex
	used, checkedFor int64
}

// take comes before a write of n bytes.
func (g *spaceGuard) take(n int64) error {
	if g.room == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.used += n
	if g.used <= g.checkedFor {
		return nil
	}
	margin := min(g.used/4, maxMargin)
	if g.room() < n+margin {
		return ErrNoRoom
	}
	g.checkedFor = g.used + min(margin, maxUnchecked)
	return nil
}

type guardedWriter struct {
	to    io.Writer
	guard *spaceGuard
}

func (w guardedWriter) Write(p []byte) (int, error) {
	if err := w.guard.take(int64(len(p))); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}
