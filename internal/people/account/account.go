// Package account knows who people are: their accounts, roles and chat identities.
package account

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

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

// Problem is an error whose text is for the person who asked.
type Problem string

func (p Problem) Error() string { return string(p) }

// Clash is a Problem that comes from what is stored already.
type Clash string

func (c Clash) Error() string { return string(c) }
func (c Clash) Unwrap() error { return Problem(c) }

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// ValidName reports whether s can name an account.
func ValidName(s string) bool { return namePattern.MatchString(s) && utf8.RuneCountInString(s) <= 40 }
