package ops

import (
	"fmt"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
)

// needs is the least role that may use each scope.
var needs = map[resource.Scope]account.Role{
	resource.Read:       account.Viewer,
	resource.Write:      account.Member,
	resource.Operate:    account.Operator,
	resource.Administer: account.Admin,
}

// Caller is who asks for an operation. The zero value may do nothing.
type Caller struct {
	Person chat.Person
	role   account.Role
	scopes []resource.Scope
	// agents are the only agents that the caller reaches. Empty means every agent.
	agents []chat.AgentID
	// token is the secret that the request came with, if any.
	token string
}

// Local is whoever can open the server's socket.
var Local = Caller{Person: chat.Local, role: account.Owner, scopes: resource.Scopes}

// SignedIn is an account at the console.
func SignedIn(a account.Account) Caller {
	return Caller{Person: a.Person(), role: a.Role, scopes: resource.Scopes}
}

// Account is the name of the account that the caller acts as, or "".
func (c Caller) Account() string { return account.NameOf(c.Person.ID) }

// Can reports whether the caller may use a scope.
func (c Caller) Can(scope resource.Scope) bool { return c.may(scope) == nil }

var errBadToken = refuse(Unauthorized,
	"the token is missing, revoked or expired; sign in with `parley login URL`, or make one with `parley token create`")

func convert[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i, word := range from {
		to[i] = To(word)
	}
	return to
}

func (c Caller) may(scope resource.Scope) error {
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

// audited is how the audit log names the caller.
func (c Caller) audited() string {
	return fmt.Sprintf("%s (%s)", c.Person.Shown(), c.Person.ID.On(chat.API))
}

// acting is the role in which the caller sends commands.
func (c Caller) acting() account.Role {
	if c.may(resource.Operate) != nil {
		return account.Member
	}
	return c.role
}
