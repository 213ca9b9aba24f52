package note

import (
	"cmp"
	"slices"

	"parley/internal/domain/chat"
)

// Reader is a thread as it is now.
type Reader struct {
	Place
	// Identities are all those of the person whose DM it is, unless someone else can read it.
	Identities []chat.Identity
	// Stranger is true for a guest's DM and a fork's pull request, which are not the team's although they are private.
	Stranger bool
}

// Reaches reports whether all who read a thread could read the place that the note came from.
func (n Note) Reaches(r Reader) bool {
	from := n.From
	sameChannel := from.SameChannel(r.Place)
	switch {
	case from.Direct:
		return r.Direct && (sameChannel || slices.Contains(r.Identities, n.Identity))
	case r.Outsiders && !from.Outsiders:
		return false
	case from.Private && from.Guessed:
		// A channel that is now said to be open was so all along.
		return sameChannel
	case from.Private:
		return sameChannel && r.Private && (from.Thread == "" || from.Thread == r.Thread)
	case sameChannel, from.isPublic():
		return true
	}
	return n.Kind == Repository && !r.Outsiders && !r.Stranger
}

// IsInside reports whether the note would be kept from a channel once that had outsiders.
func (n Note) IsInside(on chat.Surface, channel string) bool {
	shared := Place{Surface: on, Channel: channel, Private: true, Outsiders: true}
	return !n.Reaches(Reader{Place: shared})
}

// Audience names those who could read the place that the note came from.
type Audience string

// The audiences, from the narrowest.
const (
	ItsAuthor Audience = "author"
	Members   Audience = "members"
	Team      Audience = "team"
	Outsiders Audience = "outsiders"
)

// Audience is that of the place where the note was written.
func (n Note) Audience() Audience {
	switch {
	case n.From.Direct:
		return ItsAuthor
	case n.From.Outsiders:
		return Outsiders
	case n.From.Private:
		return Members
	}
	return Team
}

// About names what the note belongs to.
func (n Note) About() string {
	switch n.Kind {
	case Personal:
		return "your DMs"
	case Repository:
		return n.Name
	default:
		return n.From.called()
	}
}

// SeenBy says who can come to read the note, and where.
func (n Note) SeenBy() string {
	from := n.From
	switch {
	case from.Direct && n.Kind == Repository:
		return "only you, in your DMs that have " + n.Name
	case from.Direct:
		return "only you, in your DMs"
	case from.Thread != "":
		return "only those in the private thread where it was written"
	case from.isPublic():
		return "anyone, in any thread that has " + n.Name
	case from.Private && from.Forge:
		return "only those who can read " + n.Name + ", in its issues and pull requests"
	case from.Private && from.Outsiders:
		return "only those in " + from.called() + ", people from outside too"
	case from.Private:
		return "only those in " + from.called()
	case from.Outsiders:
		return "the team, and the people from outside in " + from.called()
	case n.Kind == Repository:
		return "the team, in any thread that has " + n.Name + " and nobody from outside, and any guests in that thread"
	}
	return "the team, in " + from.called()
}

func (p Place) called() string { return cmp.Or(p.Name, "this channel") }
