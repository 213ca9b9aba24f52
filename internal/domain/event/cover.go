package event

import (
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/readers"
)

// Cover is what "Allow for this thread" lets happen unasked from then on. It has either a Tool or a Host.
type Cover struct {
	Tool string `json:"tool,omitempty"`
	// A cover of the shell has either Beginnings or a Line.
	Beginnings []string `json:"beginnings,omitempty" doc:"Commands that begin with one of these, as a shell reads it."`
	Line       string   `json:"line,omitempty" doc:"Exactly this command line."`
	Same       []Fixed  `json:"same,omitempty" doc:"A call must have exactly these marked arguments, and no others."`

	Host string `json:"host,omitempty"`

	// Readers is who could read the thread when people were asked. The cover does not hold once more can.
	Readers readers.Scope `json:"readers" doc:"0 for a DM, 1 for a private place, 2 for the team, 3 with outsiders."`
}

// Fixed is an argument whose value a cover depends on.
type Fixed struct {
	Name  string `json:"name"`
	Value string `json:"value" doc:"As JSON."`
}

// What names all that is covered, as plain text on one line.
func (c Cover) What() string {
	var what string
	switch {
	case c.Host != "":
		return "sending anything to " + c.Host + ", at public addresses"
	case c.Line != "":
		what = "exactly the command “" + c.Line + "”"
	case len(c.Beginnings) > 0:
		what = "commands that begin with “" + strings.Join(c.Beginnings, "” or “") + "”"
	case len(c.Same) > 0:
		what = "calls of " + c.Tool
	default:
		what = "every call of " + c.Tool
	}
	var same []string
	for _, argument := range c.Same {
		same = append(same, argument.Name+" = "+argument.Value)
	}
	if len(same) > 0 {
		what += " with " + strings.Join(same, " and ") + ", whatever the unmarked arguments are"
	}
	return chat.Visible(what)
}

// Offer says what allowing it would mean, before anyone does.
func (c Cover) Offer() string {
	whose := "whoever or whatever begins the turn"
	if c.Readers == readers.World {
		whose += ", though people from outside can read and write here"
	}
	return "Allow for this thread covers " + c.What() + ". It holds until !revoke or !new, " + whose + "."
}
