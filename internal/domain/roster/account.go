// Package roster has accounts and their roles, and the form of a person's id on each surface.
package roster

import (
	"slices"
	"strings"

	"parley/internal/domain/chat"
)

// Role is how much an account may do.
type Role string

// Each role may do what those before it may. The owner runs the installation.
const (
	Viewer   Role = "viewer"
	Member   Role = "member"
	Operator Role = "operator"
	Admin    Role = "admin"
	Owner    Role = "owner"
)

// AtLeast reports whether r may do what least may.
func (r Role) AtLeast(least Role) bool { return slices.Index(Roles, r) >= slices.Index(Roles, least) }

// Roles are in rising order.
var Roles = []Role{Viewer, Member, Operator, Admin, Owner}

// Account is one person.
type Account struct {
	Name       string          `json:"name"`
	Role       Role            `json:"role"`
	Identities []chat.Identity `json:"identities,omitempty"`
	// Configured is true when the configuration gives the role.
	Configured bool `json:"configured,omitempty"`
}

// Person is the account as the sender of a message through the API.
func (a Account) Person() chat.Person {
	return chat.Person{ID: chat.PersonID(personPrefix + a.Name), Name: a.Name, Member: true}
}

const personPrefix = "user:"

// NameOf undoes Person. It is "" for anyone else.
func NameOf(p chat.PersonID) string {
	if name, ok := strings.CutPrefix(string(p), personPrefix); ok {
		return name
	}
	return ""
}

// AllIdentities adds the identities that an account has through the API and in the rooms. The zero Account has none.
func (a Account) AllIdentities() []chat.Identity {
	if a.Name == "" {
		return nil
	}
	return append(slices.Clip(a.Identities), a.Person().ID.On(chat.API), a.Person().ID.On(chat.Rooms))
}
