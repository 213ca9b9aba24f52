// Package visit lets people into a conversation's sandbox, for a terminal, its files or a preview.
//
// A visitor waits at the conversation's Gate. The conversation's loop wakes the sandbox for those who wait, and keeps
// it awake for those who are in. Whoever stops the worker, or begins what visitors must not see, ends the visits first.
package visit

import (
	"context"
	"slices"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/workspace/worker"
)

const (
	// Linger is how long a sandbox stays awake after its last visitor, who may be between two pages.
	Linger = 2 * time.Minute
	// MaxAwake is how long visitors alone keep a sandbox awake, from its waking or its last turn.
	MaxAwake = 4 * time.Hour
	// MaxWait is how long a visitor waits for the sandbox.
	MaxWait = 3 * time.Minute
	// MaxTerminals is how many terminals one conversation has at once.
	MaxTerminals = 8
)

// Reason is why a visit is refused or has ended, in words for the visitor.
type Reason string

func (r Reason) Error() string { return string(r) }

// The reasons.
const (
	ErrLeft    Reason = "the visitor has left"
	ErrAsleep  Reason = "the conversation is asleep"
	ErrNoFiles Reason = "the conversation has no working tree yet; its first turn makes one"
	ErrHeld    Reason = "the sandbox is closed while a turn runs that only its speaker may see"
	ErrPrivate Reason = "the sandbox is closed, since the running turn uses a personal connection; " +
		"all changes to the files since that turn began are discarded with it"
	ErrPlan     Reason = "the sandbox is closed while a turn runs on someone's plan"
	ErrStopped  Reason = "the sandbox was stopped, for !new, !undo or !restart, or for a turn that needs a new one"
	ErrErased   Reason = "the conversation has been erased"
	ErrAgentOff Reason = "the conversation's agent is switched off, or gone"
	ErrFull     Reason = "the server needs its room for running turns; try again when one has ended"
	ErrDiskFull Reason = "the server's disk is too full to open the sandbox"
	ErrOverran  Reason = "the sandbox was stopped for its use of the disk, or was lost; the thread has the cause"
	ErrShutdown Reason = "the server is stopping"
	ErrTooLong  Reason = "the sandbox has been open for 4 hours with no turn, so it has gone to sleep"
	ErrSlow     Reason = "the sandbox was not ready within 3 minutes; try again"
	ErrDamaged  Reason = "the saved working tree is damaged or missing"
	ErrBroken   Reason = "the sandbox could not be opened; the server's log has the cause"
	ErrMoved    Reason = "the conversation is moving to another server; try again"
	ErrCrowded  Reason = "the conversation has 8 terminals open; close one first"
)

// Elsewhere means that another node has to serve the visit.
type Elsewhere struct {
	Node string
	// Address is the host and port at which that node listens.
	Address string
}

func (e *Elsewhere) Error() string { return "the conversation is on node " + e.Node }

// Request asks for a visit. The caller has checked that the person may have it.
type Request struct {
	Conversation chat.ConversationID
	By           chat.Person
	// Wake is false for a request that a page makes by itself, which fails with ErrAsleep if no sandbox is running.
	Wake bool
	// Terminal is true if the visitor gets a shell. Such a visit is audited and announced before it begins.
	Terminal bool
}

// Visit is one stay in a sandbox. It must be closed.
type Visit struct {
	Request
	// Worker is for its Box, and for starting a terminal. Its agent's program belongs to the turns.
	Worker *worker.Worker

	ctx    context.Context
	cancel context.CancelCauseFunc
	gate   *Gate
	once   sync.Once

	mu    sync.Mutex
	onEnd []func()
}

// Context ends with the visit, and its cause is a Reason. What was read from the sandbox may be shown only if the
// context had not ended by the end of the reading.
func (v *Visit) Context() context.Context { return v.ctx }

// OnEnd has stop called when the visit ends, or at once if it has. The last that was added is called first.
// A held turn does not go on until stop has returned.
func (v *Visit) OnEnd(stop func()) {
	v.mu.Lock()
	ended := v.ctx.Err() != nil
	if !ended {
		v.onEnd = append(v.onEnd, stop)
	}
	v.mu.Unlock()
	if ended {
		stop()
	}
}

// Close ends the visit. It may be called repeatedly, but not from a function that was given to OnEnd.
func (v *Visit) Close() { v.End(ErrLeft) }

// End is Close with a reason. The first reason given is the one that the visitor reads.
func (v *Visit) End(why Reason) {
	v.once.Do(func() {
		v.mu.Lock()
		v.cancel(why)
		stops := v.onEnd
		v.mu.Unlock()
		for _, stop := range slices.Backward(stops) {
			stop()
		}
		v.gate.remove(v)
	})
}
