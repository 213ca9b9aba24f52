package resource

import (
	"time"

	"parley/internal/domain/event"
)

// Allowed is what has been allowed for one conversation.
type Allowed struct {
	Approvals []RememberedApproval `json:"approvals" nullable:"false" doc:"Oldest first."`
	Refused   []event.Asked        `json:"refused" nullable:"false" doc:"Hosts that an operator can allow, by deciding."`
}

// Disallowed names a remembered approval that has been revoked.
type Disallowed struct {
	ID string `json:"id"`
}

// RememberedApproval is what one press of "Allow for this thread" has allowed.
type RememberedApproval struct {
	ID     string      `json:"id" doc:"That of the approval on which it was allowed."`
	What   string      `json:"what" doc:"The cover, in words."`
	Cover  event.Cover `json:"cover"`
	By     string      `json:"by"`
	At     time.Time   `json:"allowed"`
	Uses   int64       `json:"uses" doc:"Calls, or for a host the turns that connected to it."`
	UsedAt time.Time   `json:"used,omitzero"`
	Lapsed string      `json:"lapsed,omitempty" doc:"Why it allows nothing at present."`
}
