// Package readers says how widely a thread can be read.
package readers

// Scope is who can read something. Each scope includes those before it, and the zero one is the narrowest.
type Scope int

const (
	// Speaker is the person whose message began the turn, and nobody else.
	Speaker Scope = iota
	// Members are the people in a private channel, room or repository.
	Members
	// Team is everyone in the owner's organisation.
	Team
	// World includes outsiders: the public, or another organisation that shares a channel.
	World
)

// Place is what is known of a thread's readers.
type Place struct {
	// Direct is true for a DM with the speaker.
	Direct bool
	// OpenToTeam is true only where the surface says that everyone in the organisation can read the thread.
	OpenToTeam bool
	// HasOutsiders is true on a public repository, and in a channel that is shared with another organisation.
	HasOutsiders bool
}

// Scope is who can read the thread. A place of which nothing is known is private.
func (p Place) Scope() Scope {
	switch {
	case p.HasOutsiders:
		return World
	case p.Direct:
		return Speaker
	case p.OpenToTeam:
		return Team
	default:
		return Members
	}
}
