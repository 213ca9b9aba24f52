package event

import (
	"encoding/json"
	"time"

	"parley/internal/domain/chat"
)

// Asked puts something to people. The turn waits for the Decided with the same ID.
type Asked struct {
	ID   string `json:"id"`
	Sort Sort   `json:"sort" enum:"question,approval,consent,share,schedule,host,note"`
	// Child names the child that asks, if one does.
	Child string `json:"child,omitempty"`
	// Text is the question, or what the tool does.
	Text    string   `json:"text,omitempty"`
	Choices []string `json:"choices,omitempty"`
	// Typed is set on a question that is answered on a form.
	Typed bool `json:"typed,omitempty"`

	Tool      string     `json:"tool,omitempty"`
	Reason    string     `json:"reason,omitempty"`
	Arguments []Argument `json:"arguments,omitempty"`
	Editable  bool       `json:"editable,omitempty"`
	// Confirm, if set, has to be typed to approve.
	Confirm string `json:"confirm,omitempty"`
	// Cover is nil unless the ask can be allowed for the thread.
	Cover *Cover `json:"cover,omitempty"`

	Deadline time.Time `json:"deadline"`
}

// Sort says who decides.
type Sort string

const (
	// Question is for the speaker, whoever began the thread, or an operator.
	Question Sort = "question"
	// Approval is for an operator.
	Approval Sort = "approval"
	// Consent is for the speaker of a held turn, before something leaves it.
	Consent Sort = "consent"
	// Share offers the speaker to post a private answer in its thread.
	Share Sort = "share"
	// Schedule offers the speaker to set a schedule, whose task is the ask's Text.
	Schedule Sort = "schedule"
	// RefusedHost offers an operator to allow a host for the thread.
	RefusedHost Sort = "host"
	// Note offers the speaker to save a note, which is the ask's Text.
	Note Sort = "note"
)

// IsOffer reports whether an ask of this sort outlasts its turn, which does not wait for it.
func (s Sort) IsOffer() bool { return s == Share || s == Schedule || s == RefusedHost || s == Note }

// ForOperators reports whether only an operator decides an ask of this sort.
func (s Sort) ForOperators() bool { return s == Approval || s == RefusedHost }

// Open reports whether the ask is a question that any text answers.
func (a Asked) Open() bool { return a.Sort == Question && len(a.Choices) == 0 && !a.Typed }

// KeptFromOutsiders reports whether a thread that outsiders can read gets only a link to the ask.
func (a Asked) KeptFromOutsiders() bool {
	return a.Sort != Question && a.Sort != RefusedHost && a.Sort != Schedule && a.Sort != Note
}

// Argument is a part of a call, as plain text on one line. A cut is marked in it.
type Argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Mark  Mark   `json:"mark,omitempty"`
	// Warning is set on a marked value that nobody whom the agent serves has written.
	Warning string `json:"warning,omitempty"`
	// Changed is set on a value that an edit gave.
	Changed bool `json:"changed,omitempty"`
}

// Mark says why an argument deserves a close look.
type Mark string

// The marks.
const (
	Recipient Mark = "recipient"
	Amount    Mark = "amount"
	Host      Mark = "host"
	Path      Mark = "path"
)

// Marks lists every mark.
var Marks = []Mark{Recipient, Amount, Host, Path}

// Decided closes an Asked.
type Decided struct {
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome" enum:"approved,denied,answered,expired,withdrawn"`
	By      string  `json:"by,omitempty"`
	// Text is the answer, or the reason for a denial.
	Text string `json:"text,omitempty"`
	// Changed holds the arguments that an edit changed, as they then are. One that was removed is null.
	Changed map[string]json.RawMessage `json:"changed,omitempty"`
	// Allowed is set if the ask's cover was allowed for the thread.
	Allowed *Cover `json:"allowed,omitempty"`
}

// Outcome is how an Asked ended.
type Outcome string

// The outcomes.
const (
	Approved  Outcome = "approved"
	Denied    Outcome = "denied"
	Replied   Outcome = "answered"
	Expired   Outcome = "expired"
	Withdrawn Outcome = "withdrawn"
)

// Held says that from here on only the speaker can read the turn's events, until it ends.
type Held struct {
	// Personal is set once the turn uses a personal connection. The turn is then private: its events stay the
	// speaker's, the earlier ones too.
	Personal bool `json:"personal,omitempty"`
}

// Withheld stands in for an event that only another person can read.
type Withheld struct{}

// Shared is a private answer that its speaker has posted in the thread.
type Shared struct {
	Turn chat.TurnID `json:"turn"`
	By   chat.Person `json:"by"`
	Text string      `json:"text"`
}

// Result is the JSON with which an answer ends, for an agent that has an output schema.
type Result struct {
	Value json.RawMessage `json:"value"`
	// Bytes is how much of the end of the answer's text spells it.
	Bytes int  `json:"bytes"`
	Fits  bool `json:"fits"`
}

func (Asked) Kind() Kind    { return "asked" }
func (Decided) Kind() Kind  { return "decided" }
func (Held) Kind() Kind     { return "held" }
func (Withheld) Kind() Kind { return "withheld" }
func (Shared) Kind() Kind   { return "shared" }
func (Result) Kind() Kind   { return "result" }
