// Package account knows who people are: their accounts, roles and chat identities.
package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"parley/internal/chat"
	"parley/internal/store"
)

// Role is how much an account may do.
type Role string

// Owner runs the installation.
const Owner Role = "owner"

// Roles are in rising order.
var Roles = []Role{"viewer", "member", "operator", "admin", Owner}

// Account is one person.
type Account struct {
	Name       string          `json:"name"`
	Role       Role            `json:"role"`
	Identities []chat.Identity `json:"identities,omitempty"`
	// Configured is set when the configuration gives the role.
	Configured bool `json:"configured,omitempty"`
}

// Problem is an error whose text is for the person who asked.
type Problem string

func (p Problem) Error() string { return string(p) }

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// ValidName reports whether s can name an account.
func ValidName(s string) bool { return namePattern.MatchString(s) && utf8.RuneCountInString(s) <= 40 }

// Book holds the configuration's accounts, and reads the stored ones behind them. Those are few, so it reads them all.
type Book struct{ Configured []Account }

// All lists every account by name.
func (b Book) All(ctx context.Context, q *store.Queries) ([]Account, error) {
	stored, err := q.ListAccounts(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.Clone(b.Configured)
	for _, row := range stored {
		if !slices.ContainsFunc(b.Configured, func(a Account) bool { return a.Name == row.Name }) {
			all = append(all, Account{Name: row.Name, Role: Role(row.Role)})
		}
	}
	links, err := q.ListIdentities(ctx)
	for _, link := range links {
		if i := slices.IndexFunc(all, func(a Account) bool { return a.Name == link.Account }); i >= 0 && !b.configures(link.Identity) {
			all[i].Identities = append(slices.Clip(all[i].Identities), link.Identity)
		}
	}
	slices.SortFunc(all, func(a, b Account) int { return cmp.Compare(a.Name, b.Name) })
	return all, err
}

func (b Book) configures(id chat.Identity) bool {
	return slices.ContainsFunc(b.Configured, func(a Account) bool { return slices.Contains(a.Identities, id) })
}

// find returns the zero Account if there is no such one.
func (b Book) find(ctx context.Context, q *store.Queries, is func(Account) bool) (Account, error) {
	all, err := b.All(ctx, q)
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i], err
	}
	return Account{}, err
}

// Named finds an account, or returns the zero one.
func (b Book) Named(ctx context.Context, q *store.Queries, name string) (Account, error) {
	return b.find(ctx, q, func(a Account) bool { return a.Name == name })
}

// Of finds a chat identity's account, or returns the zero one. Whoever uses the server's socket counts as the owner,
// if there is just one and that identity is not linked.
func (b Book) Of(ctx context.Context, q *store.Queries, id chat.Identity) (Account, error) {
	a, err := b.find(ctx, q, func(a Account) bool { return slices.Contains(a.Identities, id) })
	if a.Name != "" || err != nil || id != chat.Local.ID.On(chat.API) {
		return a, err
	}
	all, err := b.All(ctx, q)
	if owners := slices.DeleteFunc(all, func(a Account) bool { return a.Role != Owner }); len(owners) == 1 {
		a = owners[0]
	}
	return a, err
}

// Set makes an account or changes its role, and links identities to it. An empty role keeps the old one.
func (b Book) Set(ctx context.Context, tx *store.Tx, a Account) error {
	old, err := b.Named(ctx, tx.Queries, a.Name)
	a.Role = cmp.Or(a.Role, old.Role, "member")
	switch {
	case err != nil:
		return err
	case !ValidName(a.Name):
		return Problem(`a name has up to 40 letters, digits, ".", "-" and "_"`)
	case !slices.Contains(Roles, a.Role):
		return Problem(fmt.Sprintf("%q is not a role; use one of %v", a.Role, Roles))
	case old.Configured && a.Role != old.Role:
		return Problem(a.Name + " has a role in the configuration; change it there")
	case !old.Configured:
		err = tx.SetAccount(ctx, a.Name, string(a.Role))
	}
	if err == nil && old.Name == "" {
		// An earlier holder of the name may have been in the configuration.
		err = b.sever(ctx, tx, a.Name)
	}
	for _, id := range a.Identities {
		if b.configures(id) && !slices.Contains(old.Identities, id) {
			return Problem(string(id) + " is linked in the configuration; change it there")
		}
		if err == nil {
			err = tx.SetIdentity(ctx, id, a.Name)
		}
	}
	return err
}

// Remove erases an account with its links and sessions.
func (b Book) Remove(ctx context.Context, tx *store.Tx, name string) error {
	switch a, err := b.Named(ctx, tx.Queries, name); {
	case err != nil:
		return err
	case a.Name == "":
		return Problem(fmt.Sprintf("no account is named %q", name))
	case a.Configured:
		return Problem(name + " is in the configuration; remove it there")
	}
	return errors.Join(tx.DeleteAccount(ctx, name), b.sever(ctx, tx, name))
}

func (Book) sever(ctx context.Context, tx *store.Tx, name string) error {
	return errors.Join(tx.DeleteIdentities(ctx, name), tx.DeleteTickets(ctx, name, store.Session), tx.DeleteTickets(ctx, name, store.SignIn))
}
