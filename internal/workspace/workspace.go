// Package workspace is the contract for a conversation's files and processes.
//
// The contract names no host path, so that it fits a folder on this machine as well as an overlay or a Pod. Package
// local implements it for all three. The folders below hold its parts: sandboxes, workers, working trees and snapshots.
package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"parley/internal/domain/chat"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/tools"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/image"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worker"
)

// Provider hands out one node's workspaces. Its methods may be called concurrently.
type Provider interface {
	// Take returns the workspace of a conversation that this node has claimed. The workspace must be closed.
	Take(ctx context.Context, id chat.ConversationID, claim *store.Claim) Workspace
	// Capacity is how many more turns could start now, and how many slots there are.
	Capacity() (free, total int)
	// Awake lists the conversations that have a working copy here.
	Awake(ctx context.Context) ([]chat.ConversationID, error)
	// DropStale removes the working copy of a conversation that was erased, or that has gone on elsewhere.
	DropStale(ctx context.Context, id chat.ConversationID) error
}

// Workspace is one conversation's files and processes. It belongs to the running turn, and between turns to the
// conversation's loop. Other goroutines may call SlotChanged. A turn's tools may also call Worker, OpenFile and
// DiscardChanges, which is safe because a worker waits for its tool calls before it stops.
//
// A turn goes through Reserve, Open, StartWorker (unless a worker is running) and EndTurn. A conversation that goes to
// sleep goes through StopWorker, Release, BeginSleep and Sleep.
type Workspace interface {
	Slot
	Files
	Processes
	// BeforeSave begins a task in the worker's sandbox, after any earlier one. The next save, and so the next Open,
	// waits for it, as does StopWorker. So the task must bound its own time.
	BeforeSave(task func(sandbox.Box))
	// EndTurn begins to save the files, and lets another conversation ask for the slot. It blocks only while a
	// full disk is relieved.
	EndTurn()
	// Save begins to save what has changed between turns. The next Open waits for it.
	Save()
	// Close gives up the saves under way. Whatever is left is taken up by the conversation's next owner.
	Close()
}

// Slot is the workspace's share of the node. None of its methods blocks.
type Slot interface {
	// Reserve asks for room for one person's turn. Asking again keeps the place in the queue.
	Reserve(who chat.Identity) Reservation
	// ReserveForVisit is Reserve for someone who only visits the sandbox. A visitor displaces no other visitor, and
	// after NodeFull has no place in the queue.
	ReserveForVisit(who chat.Identity) Reservation
	// SetVisited says whether anyone is in the sandbox. The idle workspaces that have nobody are asked to leave first.
	SetVisited(visited bool)
	// MustLeave reports whether the workspace has to stop its worker and Release, because another conversation needs
	// the slot.
	MustLeave() bool
	// SlotChanged is ready when Reserve or MustLeave may have a new answer.
	SlotChanged() <-chan struct{}
	// Release gives up the slot, or the place in the queue. No worker may be running.
	Release()
}

// Reservation is what comes of asking for room.
type Reservation int

const (
	// Granted means that the turn may start.
	Granted Reservation = iota
	// Soon means that an idle conversation is making way.
	Soon
	// NodeFull means that another turn must end first.
	NodeFull
	// DiskFull means that no turn starts until the owner has made room.
	DiskFull
)

// Commit is a write that has to succeed or fail together with a change to the files.
type Commit = func(context.Context, store.Owned) error

// Files are the working tree, the agent's home folder and the running turn's attachments.
type Files interface {
	// Open makes the files current, and returns once they may be changed. A restore may take the agent's memory back,
	// so the conversation's row is to be read afterwards. It fails with ErrDamaged or ErrNoRoom.
	Open(ctx context.Context) (Opened, error)
	// BeginOn gives an empty tree the files of a base, which it stays on. It comes after UseSpare and before
	// StartWorker.
	BeginOn(ctx context.Context, id base.ID) error
	// MarkReady says that an empty tree has been prepared. Until then, the next Open finds it empty again.
	MarkReady(ctx context.Context) error

	// OpenFile opens a file by its path in the working tree, which may be absolute as the agent sees it. No link or
	// path leads outside the tree, and a pipe does not block.
	OpenFile(ctx context.Context, path string) (fs.File, error)
	// AddAttachment gives a turn a read-only file, and returns its path as the agent sees it. A name that is in use
	// fails with fs.ErrExist.
	AddAttachment(ctx context.Context, turn chat.TurnID, name string, content *os.File) (path string, err error)
	// ReadAttachment gives the content of one of them.
	ReadAttachment(ctx context.Context, turn chat.TurnID, name string) ([]byte, error)
	// DropAttachments removes a turn's attachments.
	DropAttachments(ctx context.Context, turn chat.TurnID) error

	// DiscardChanges ensures that every change since Open is lost at EndTurn, also through a crash.
	DiscardChanges(ctx context.Context, with Commit) error
	// Undo returns the files and the memory to before the last turn. No worker may be running. After a failure, such
	// as ErrNotKept or ErrDamaged, nothing has changed.
	Undo(ctx context.Context, with Commit) error

	// BeginSleep begins the last save, unless it has begun. No worker may be running. Once saved is closed, call
	// Sleep. An Open before that calls the sleep off.
	BeginSleep(ctx context.Context) (saved <-chan struct{}, err error)
	// Sleep removes the working copy, if the last save has worked.
	Sleep(ctx context.Context) error
	// Erase removes the working copy and every snapshot. No worker may be running.
	Erase(ctx context.Context) error
}

// Opened describes the files at the start of a turn.
type Opened struct {
	// Empty is true for a new tree, which is to be prepared and then marked ready.
	Empty bool
	// Unsaved is why the last save failed, such as ErrTooBig or ErrNoRoom. The files are whole all the same, but
	// after ErrNotFetched only in a worker that still runs.
	Unsaved error
}

// Processes is the workspace's worker: a sandbox, its gateway, and the programs that run inside. The worker's box lists
// the ports on which those listen, and connects to them.
type Processes interface {
	// Worker is nil while none is running.
	Worker() *worker.Worker
	// StartWorker opens a sandbox on the files. No program runs in it yet.
	StartWorker(ctx context.Context, spec worker.Spec) (*worker.Worker, error)
	// UseSpare makes a spare with this key the worker of an empty tree, and reports whether one was ready.
	UseSpare(ctx context.Context, key SpareKey) bool
	// PrepareSpare starts a worker ahead for the next new conversation, if the node has room. It does not block.
	PrepareSpare(spare Spare)
	// Overran is closed when the worker has been killed for its use of the disk, or lost with the machine that it
	// ran on. StopWorker must still be called.
	Overran() <-chan struct{}
	// StopWorker ends every process, even if ctx has ended. It returns nil unless the worker had overrun. After a
	// worker was lost, the files are to be opened again before another starts.
	StopWorker(ctx context.Context) *Overrun
}

// Overrun says why a worker was killed or lost, and which of its files were removed.
type Overrun = disk.Overrun

// NotPulled means that a worker did not start, because its machine could not pull an image.
type NotPulled = image.NotPulled

// SpareKey is equal for two spares only if either can stand in for the other.
type SpareKey struct {
	// A node keeps one spare of each Kind, of the Version that was last asked for.
	Kind, Version string
}

// Spare describes a worker that is started ahead, with its agent's program running.
type Spare struct {
	Key    SpareKey
	Worker worker.Spec
	// Base is what its files begin as. It is empty for an empty tree.
	Base     base.ID
	Services []recipe.Service
	// Tools gives the tools to offer, from those that the worker's MCP servers have.
	Tools func(fromServers []tools.Tool) []tools.Tool
	Model worker.Model
	// Instructions gives the agent's instructions, for the skills folder as the agent sees it.
	Project      runtime.Project
	Instructions func(skillsDir string) string
	// Stale is closed when the configuration that the spare was made from has changed.
	Stale <-chan struct{}
}

var (
	// ErrDamaged means that the snapshot which is needed cannot be restored.
	ErrDamaged = snapshot.ErrDamaged
	// ErrNoRoom means that the disk has too little room for a snapshot or a restore.
	ErrNoRoom = snapshot.ErrNoRoom
	// ErrTooBig means that the files are past the limits of a snapshot.
	ErrTooBig = snapshot.ErrTooBig
	// ErrNotFetched means that a save could not get the changes from a sandbox on another machine.
	ErrNotFetched = sandbox.ErrNotFetched
	// ErrNotKept means that there is no snapshot from before the last turn.
	ErrNotKept = errors.New("the earlier snapshot is not kept")
)
