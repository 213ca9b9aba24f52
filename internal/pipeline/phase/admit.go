package phase

import "parley/internal/store"

// Obstacle is why a message's turn cannot start yet.
type Obstacle int

const (
	// None means that the turn can start.
	None Obstacle = iota
	// AgentAhead means that an agent whom the message names earlier has not answered yet.
	AgentAhead
	// RoomSoon means that an idle conversation is making way.
	RoomSoon
	// NodeFull means that another conversation's turn must end first.
	NodeFull
	// DiskFull means that the owner must make room.
	DiskFull
)

// obstaclePhase is the phase in which a conversation waits for each obstacle to pass.
var obstaclePhase = map[Obstacle]Phase{
	None:       Running,
	AgentAhead: WaitingForAgent,
	RoomSoon:   WaitingForRoom,
	NodeFull:   WaitingForRoom,
	DiskFull:   WaitingForRoom,
}

// obstacleSay is what the thread is told of each. It is told nothing of one that passes in a moment.
var obstacleSay = map[Obstacle]string{
	None:       "",
	AgentAhead: "",
	RoomSoon:   "",
	NodeFull:   "This server is running all the turns that it can. This one is in line, and starts by itself.",
	DiskFull:   "The server's disk is nearly full, so this waits. It starts by itself once the owner has made room.",
}

// Announced reports whether the thread is told of the obstacle.
func (o Obstacle) Announced() bool { return obstacleSay[o] != "" }

// Blocked says what becomes of a message whose turn meets an obstacle. announced is the obstacle that the thread was
// last told of. A thread hears of each obstacle once, and so does each new message.
func Blocked(in store.Input, obstacle, announced Obstacle) (Phase, Action) {
	next := obstaclePhase[obstacle]
	if obstacle == announced && in.State == store.InputWaiting {
		return next, Action{Do: Wait}
	}
	return next, Action{Wait, obstacleSay[obstacle]}
}
