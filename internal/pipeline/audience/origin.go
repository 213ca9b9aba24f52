package audience

import "parley/internal/domain/chat"

// Origin is a place other than the turn's thread, from which a pasted link would bring content.
type Origin struct {
	// Channel is any thread of the channel, or of the repository.
	Channel chat.Thread
	// Public is true only if anyone at all can read the place. A channel that is shared with outsiders is not public.
	Public bool
	// OpenToTeam is true only if the team can read the place, and so can any guests who read the turn's thread.
	OpenToTeam bool
	// SpeakerReads is true only if it is proven that the speaker can read the place now.
	SpeakerReads bool
}

// MayLearn reports whether the agent may be given what a link leads to. The agent can repeat anything, so everyone who
// reads the turn's thread must be able to read the origin.
func (a *Audience) MayLearn(from Origin) bool {
	here := a.turn.Message.Thread
	sameWorkspace := from.Channel.Surface == here.Surface && from.Channel.Workspace == here.Workspace
	switch {
	case from.Public:
		return true
	case !from.SpeakerReads:
		return false
	case a.Thread() == Speaker:
		return true
	case !sameWorkspace:
		return false
	case from.Channel.Channel == here.Channel:
		return true
	}
	// Two private places have different members, and two shared channels different outsiders.
	return from.OpenToTeam && a.Thread() != World
}
