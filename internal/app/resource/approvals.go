package resource

import (
	"encoding/json"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// Approval is a question or an approval. After an edit, its arguments are those that ran.
type Approval struct {
	event.Asked
	Conversation chat.ConversationID `json:"conversation"`
	Agent        string              `json:"agent"`
	At           time.Time           `json:"asked"`
	Title        string              `json:"title,omitempty" doc:"Its conversation's, if the caller can read that."`
	Speaker      string              `json:"speaker,omitempty" doc:"Who started the turn that asks."`
	For          string              `json:"for" doc:"Who is to decide: the speaker, or an operator."`
	Mine         bool                `json:"mine,omitempty" doc:"Set if it waits for the caller."`
	// Outcome is absent while it is open.
	Outcome *event.Decided `json:"outcome,omitempty"`
}

// Approvals is the list of the open questions and approvals, oldest first.
type Approvals struct {
	Approvals []Approval `json:"approvals" nullable:"false"`
	Elsewhere int        `json:"elsewhere,omitempty" doc:"How many wait where an operator cannot read."`
}

// ApprovalInFull adds what a person needs in order to decide.
type ApprovalInFull struct {
	Approval
	Call   json.RawMessage `json:"call,omitempty" doc:"The arguments, uncut, while it is open."`
	Fields []chat.Field    `json:"fields,omitempty" doc:"Its form, if it has one."`
	Kept   []string        `json:"kept,omitempty" doc:"The arguments that are not on the form."`
	// Refusal is empty if the caller may decide.
	Refusal string `json:"refusal,omitempty"`
}
