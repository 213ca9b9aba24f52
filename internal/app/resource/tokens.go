package resource

import "time"

// Grant is what a token may do.
type Grant struct {
	Name    string    `json:"name,omitempty" doc:"Shown as the sender, unless there is a user."`
	User    string    `json:"user,omitempty" doc:"The account that it acts as, within that account's role."`
	Scopes  []Scope   `json:"scopes,omitempty" enum:"read,write,operate,admin" doc:"Read and write, unless this is given."`
	Agents  []string  `json:"agents,omitempty" doc:"The only agents that it reaches, if this is given."`
	Expires time.Time `json:"expires,omitzero"`
}

// Token is an API token.
type Token struct {
	ID string `json:"id"`
	Grant
	Created time.Time `json:"created"`
	Secret  string    `json:"secret,omitempty" doc:"Given once, when it is made."`
}

// Tokens is the list of tokens.
type Tokens struct {
	Tokens []Token `json:"tokens" nullable:"false"`
}

// Scope is one kind of thing that a token may do.
type Scope string

const (
	// Read lists and follows conversations that are not private.
	Read Scope = "read"
	// Write starts conversations, sends to them, and stops turns.
	Write Scope = "write"
	// Operate changes budgets, erases conversations, undoes anyone's turn, and sees everyone's spend.
	Operate Scope = "operate"
	// Administer manages accounts and tokens.
	Administer Scope = "admin"
)

// Scopes lists every scope.
var Scopes = []Scope{Read, Write, Operate, Administer}
