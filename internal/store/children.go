package store

import (
	"cmp"
	"context"

	"parley/internal/domain/chat"
)

// IsChild reports whether the conversation works for another.
func (c Conversation) IsChild() bool { return c.Parent != "" }

// Root is the conversation whose thread, readers and budget this one has: its parent, or else itself.
func (c Conversation) Root() chat.ConversationID { return cmp.Or(c.Parent, c.ID) }

// RoundState is how far the children of one turn have come.
type RoundState string

const (
	// RoundAsked waits for its turn to end, and for that turn's files to be saved.
	RoundAsked RoundState = "asked"
	// RoundRunning waits for its children.
	RoundRunning RoundState = "running"
	// RoundReported has given its results a turn.
	RoundReported RoundState = "reported"
	// RoundStopped gives its results no turn of their own.
	RoundStopped RoundState = "stopped"
)

// ResultsID is the id of the message that brings a round's results to the parent.
func ResultsID(round chat.TurnID) chat.MessageID { return chat.MessageID("children-" + round) }

// IsOpen reports whether the parent is still waiting for the round.
func (r Round) IsOpen() bool { return r.State == RoundAsked || r.State == RoundRunning }

// ChildState is how far a child has come with its task.
type ChildState string

// The states. A child's turns for its pull requests leave its state as it is.
const (
	ChildWaiting ChildState = "waiting"
	ChildWorking ChildState = "working"
	ChildDone    ChildState = "done"
	ChildFailed  ChildState = "failed"
	ChildStopped ChildState = "stopped"
)

// AtWork reports whether the child has not come to the end of its task.
func (c Child) AtWork() bool { return c.State == ChildWaiting || c.State == ChildWorking }

// SaveChild stores all that can change of a child.
func (tx *Tx) SaveChild(ctx context.Context, c Child) error {
	return tx.saveChild(ctx, saveChildParams{
		TurnID: c.TurnID, Position: c.Position, ConversationID: c.ConversationID, Task: c.Task, State: c.State,
		Resumes: c.Resumes, Result: Text(c.Result),
	})
}
