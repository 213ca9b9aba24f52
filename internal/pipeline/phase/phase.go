// Package phase holds a conversation's phases, and says what each input does in each of them. It does no I/O: package
// conversation gathers the facts, asks here, and carries out the answer.
//
// CONTRIBUTING.md has the steps for adding a phase.
package phase

// Phase is what a conversation is doing on the node that has it.
type Phase int

const (
	// Asleep has no process and no slot. The conversation is saving its files for sleep, or has only just been woken.
	Asleep Phase = iota
	// WaitingForAgent has a message that another agent is to answer first.
	WaitingForAgent
	// WaitingForRoom has a message, and the node has no slot or no disk space for its turn.
	WaitingForRoom
	// Running has a turn.
	Running
	// Ending has a turn that has been told to stop, or is storing its ending.
	Ending
	// Warm keeps the agent running between turns, or the sandbox for its visitors.
	Warm
	// Moving is going to sleep so that a node with room can take its waiting messages. No phase follows it here.
	Moving
)

var names = [...]string{
	Asleep: "asleep", WaitingForAgent: "waiting for an agent", WaitingForRoom: "waiting for room",
	Running: "running", Ending: "ending", Warm: "warm", Moving: "moving",
}

func (p Phase) String() string { return names[p] }

// HasTurn reports whether a turn is under way.
func (p Phase) HasTurn() bool { return p == Running || p == Ending }

// MayMove reports whether another node may take the conversation's waiting messages, since nothing is under way here.
func (p Phase) MayMove() bool { return p == WaitingForAgent || p == WaitingForRoom }

// Rest is what is known once the inbox has been read.
type Rest struct {
	// MessagesWaiting is true if the inbox still has a message with no turn.
	MessagesWaiting bool
	// WarmTimeLeft is true until `warm_for` has passed since the last turn.
	WarmTimeLeft bool
	// Visited is true while someone is in the sandbox, waits for it, or has only just left.
	Visited bool
	// SlotWanted is true if another conversation needs this one's slot.
	SlotWanted bool
	// Draining is true once the server is stopping.
	Draining bool
	// Closed is true if no further turn is expected: the agent is off or gone, or the conversation is one-shot or a
	// child.
	Closed bool
}

// Settle gives the phase in which a conversation waits for whatever happens next.
func Settle(p Phase, r Rest) Phase {
	switch p {
	case Running, Ending, Moving:
		return p
	case WaitingForAgent, WaitingForRoom:
		if r.MessagesWaiting && !r.Draining {
			return p
		}
	case Asleep, Warm:
	}
	hasCause := r.Visited || r.WarmTimeLeft && !r.Closed
	if hasCause && !r.SlotWanted && !r.Draining {
		return Warm
	}
	return Asleep
}
