package chat

import "strings"

// Identity is a person on a surface, as one word.
type Identity string

// On names the person across surfaces.
func (p PersonID) On(s Surface) Identity { return Identity(string(s) + ":" + string(p)) }

// Split undoes On.
func (i Identity) Split() (Surface, PersonID) {
	s, p, _ := strings.Cut(string(i), ":")
	return Surface(s), PersonID(p)
}

var (
	// Local is whoever can open the server's socket.
	Local = Person{ID: "owner", Name: "owner", Member: true}
	// Platform is the sender of a wake.
	Platform = Person{ID: "parley:wake", Name: "wake"}
	// Trigger is the same sender, for a run that a trigger starts.
	Trigger = Person{ID: Platform.ID, Name: "trigger"}
)

// Button is an offer under a message.
type Button struct {
	// Ref comes back with a click.
	Ref   string `json:"ref"`
	Label string `json:"label"`
}

// Click is a press of a button. Anyone who sees one can press it, and more than once.
type Click struct {
	By  Identity
	Ref string
}

// Form is shown to one person. All its text is plain.
type Form struct {
	// Ref comes back with the answers.
	Ref                  string
	Title, Intro, Submit string
	// Link is a page to open first.
	Link   string
	Fields []Field
}

// Field takes one line of text.
type Field struct{ Name, Label string }

// Submission is a filled-in form.
type Submission struct {
	By     Identity
	Ref    string
	Values map[string]string
}

// Response is what a click or a submission leads to, for that person alone. One field is set.
type Response struct {
	Form *Form
	// Problems keeps a form open, with a word under each field that is named.
	Problems map[string]string
	Say      string
}
