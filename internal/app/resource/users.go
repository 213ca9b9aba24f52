package resource

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/roster"
)

// Users is the list of accounts.
type Users struct {
	Users []roster.Account `json:"users" nullable:"false"`
}

// Invitation is a link that signs someone in once.
type Invitation struct {
	Link string `json:"link"`
}

// User is the body that makes or changes an account.
type User struct {
	Role roster.Role `json:"role,omitempty" doc:"A new account is a member unless this is given."`

	Link identities `json:"identities,omitempty" doc:"To be linked, such as slack:U0123ABCD or email:mia@example.com."`

	Unlink identities `json:"unlink,omitempty" doc:"Identities to take from it."`

	Was roster.Role `json:"was,omitempty" doc:"Refuse unless it has this role. With none, refuse unless it is new."`
}

type identities = []chat.Identity
