package ops

import (
	"context"
	"fmt"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
)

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

// Scopes lists them all.
var Scopes = []Scope{Read, Write, Operate, Administer}

// needs is the least role that may use each scope.
var needs = map[Scope]account.Role{Read: account.Viewer, Write: account.Member, Operate: account.Operator, Administer: account.Admin}

// Caller is who asks for an operation. The zero value may do nothing.
type Caller struct {
	Person chat.Person
	role   account.Role
	scopes []Scope
	// agents is empty for all.
	agents []chat.AgentID
	// token is the secret that it came with, if any.
	token string
}

// Local is whoever can open the server's socket.
var Local = Caller{Person: chat.Local, role: account.Owner, scopes: Scopes}

// SignedIn is an account at the console.
func SignedIn(a account.Account) Caller {
	return Caller{Person: a.Person(), role: a.Role, scopes: Scopes}
}

// Account is the name of the one that it acts as, or "".
func (c Caller) Account() string { return account.NameOf(c.Person.ID) }

// Can reports whether it may use a scope.
func (c Caller) Can(scope Scope) bool { return c.may(scope) == nil }

// Authenticate finds whom a token stands for.
func (s *Service) Authenticate(ctx context.Context, secret string) (Caller, error) {
	t, err := s.Store.Token(ctx, secret)
	c := Caller{Person: chat.Person{ID: chat.PersonID("token:" + t.ID), Name: t.Name}, role: account.Admin, token: secret}
	if err == nil && t.Account != "" {
		var a account.Account
		a, err = s.Inbox.Accounts.Named(ctx, s.Store.Queries, t.Account)
		c.Person, c.role = a.Person(), a.Role
	}
	if store.NotFound(err) || err == nil && c.role == "" {
		return Caller{}, refuse(Unauthorized, "the token is missing, revoked or expired; make one with `parley token create`")
	}
	c.scopes, c.agents = convert[Scope](t.Scopes.V), convert[chat.AgentID](t.Agents.V)
	return c, err
}

func convert[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i, word := range from {
		to[i] = To(word)
	}
	return to
}

func (c Caller) may(scope Scope) error {
	switch {
	case !slices.Contains(c.scopes, scope):
		return refuse(Forbidden, "that needs a token with the scope %s", scope)
	case !c.role.AtLeast(needs[scope]):
		return refuse(Forbidden, "that needs the role %s, and %s is a %s", needs[scope], c.Person.Name, c.role)
	}
	return nil
}

func (c Caller) reaches(a chat.AgentID) bool {
	return len(c.agents) == 0 || slices.Contains(c.agents, a)
}

// audited is how the audit log names it.
func (c Caller) audited() string {
	return fmt.Sprintf("%s (%s)", c.Person.Shown(), c.Person.ID.On(chat.API))
}

// acting is the role in which it sends commands.
func (c Caller) acting() account.Role {
	if c.may(Operate) != nil {
		return account.Member
	}
	return c.role
}
