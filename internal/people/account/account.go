// Package account knows who people are: their accounts, roles and chat identities.
package account

import (
	"regexp"
	"unicode/utf8"

	"parley/internal/domain/chat"
	"parley/internal/domain/roster"
)

// Role and Account are defined in package roster, where a client can use them without the store.
type (
	Role    = roster.Role
	Account = roster.Account
)

// Each role may do what those before it may. The owner runs the installation.
const (
	Viewer   = roster.Viewer
	Member   = roster.Member
	Operator = roster.Operator
	Admin    = roster.Admin
	Owner    = roster.Owner
)

// Roles are in rising order.
var Roles = roster.Roles

// NameOf undoes Account.Person. It is "" for anyone else.
func NameOf(p chat.PersonID) string { return roster.NameOf(p) }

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
