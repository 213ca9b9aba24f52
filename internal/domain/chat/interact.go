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
	Tone  Tone   `json:"tone,omitempty"`
	// URL, if set, is opened instead.
	URL string `json:"url,omitempty"`
	// Form, if set, is filled in on the message itself.
	Form *Form `json:"-"`
}

// Tone is how a button looks. Empty is plain.
type Tone string

// The tones.
const (
	Primary Tone = "primary"
	Danger  Tone = "danger"
)

// Action is what someone does about a question or an approval.
type Action string

// The actions. Edit also approves, and Allow also approves the like for the rest of the thread.
const (
	Approve Action = "approve"
	Allow   Action = "allow"
	Deny    Action = "deny"
	Edit    Action = "edit"
	Answer  Action = "answer"
)

// Click is a press of a button. Anyone who sees one can press it, and more than once.
type Click struct {
	By  Identity
	Ref string
	// In and Message are where the button was. In need have no more than the channel.
	In      Address
	Message MessageID
	// Values is nil unless the button had a form.
	Values Values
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

// Field is a place on a form.
type Field struct {
	Name     string    `json:"name"`
	Label    string    `json:"label"`
	Hint     string    `json:"hint,omitempty"`
	Kind     FieldKind `json:"kind,omitempty"`
	Optional bool      `json:"optional,omitempty"`
	Choices  []string  `json:"choices,omitempty"`
	// Value is what the field opens with. Only the kind Choices has more than one value.
	Value []string `json:"value,omitempty"`
}

// FieldKind is what a field takes. Empty is a line of text.
type FieldKind string

// The kinds. Their values are text: a Toggle is "true" or "false", a Date is as 2027-01-31, a DateTime is RFC 3339,
// and Lines is one text with an item on each line.
const (
	Paragraph FieldKind = "paragraph"
	Lines     FieldKind = "lines"
	Number    FieldKind = "number"
	Integer   FieldKind = "integer"
	Choice    FieldKind = "choice"
	Choices   FieldKind = "choices"
	Date      FieldKind = "date"
	DateTime  FieldKind = "date_time"
	// Secret is a line that is hidden as it is typed, where the surface can do that.
	Secret FieldKind = "secret"
	Toggle FieldKind = "toggle"
)

// Values holds what was entered, by the fields' names. A field that is empty has none.
type Values map[string][]string

// Submission is a filled-in form.
type Submission struct {
	By Identity
	// In is where the form was opened, if the surface says so.
	In     Address
	Ref    string
	Values Values
}

// Response is what a click or a submission leads to, for that person alone. One field is set, or none
// if the message itself shows the result.
type Response struct {
	Form *Form
	// Problems keeps a form open, with a word under each field that is named.
	Problems map[string]string
	Say      string
}
