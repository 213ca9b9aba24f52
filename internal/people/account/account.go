// Package account knows who people are: their accounts, roles and chat identities.
package account

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/lib/live"
	"parley/internal/store"
	"parley/internal/surface"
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
	// Configured is set when the configuration gives the role.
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

// AllIdentities adds those that it has through the API and in the rooms. The zero Account has none.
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

// Registry holds the configuration's accounts, and reads the stored ones behind them. Those are few, so it reads them all.
type Registry struct{ Configured *live.Value[[]Account] }

// All lists every account by name.
func (b Registry) All(ctx context.Context, q *store.Queries) ([]Account, error) {
	stored, err := q.ListAccounts(ctx)
	if err != nil {
		return nil, err
	}
	configured := b.Configured.Get()
	all := slices.Clone(configured)
	for _, row := range stored {
		if !slices.ContainsFunc(configured, func(a Account) bool { return a.Name == row.Name }) {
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

func (b Registry) configures(id chat.Identity) bool {
	return slices.ContainsFunc(b.Configured.Get(), func(a Account) bool { return slices.Contains(a.Identities, id) })
}

// find returns the zero Account if there is no such one.
func (b Registry) find(ctx context.Context, q *store.Queries, is func(Account) bool) (Account, error) {
	all, err := b.All(ctx, q)
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i], err
	}
	return Account{}, err
}

// Named finds an account, or returns the zero one.
func (b Registry) Named(ctx context.Context, q *store.Queries, name string) (Account, error) {
	return b.find(ctx, q, func(a Account) bool { return a.Name == name })
}

// Of finds a chat identity's account, or returns the zero one. Whoever uses the server's socket counts as the owner,
// if there is just one and that identity is not linked.
func (b Registry) Of(ctx context.Context, q *store.Queries, id chat.Identity) (Account, error) {
	a, err := b.find(ctx, q, func(a Account) bool { return slices.Contains(a.AllIdentities(), id) })
	if a.Name != "" || err != nil || id != chat.Local.ID.On(chat.API) {
		return a, err
	}
	all, err := b.All(ctx, q)
	if owners := slices.DeleteFunc(all, func(a Account) bool { return a.Role != Owner }); len(owners) == 1 {
		a = owners[0]
	}
	return a, err
}

// onSurface gives the id that an account has on a surface. Any other name is returned as it is.
func (b Registry) onSurface(ctx context.Context, q *store.Queries, name string, on chat.Surface) (string, error) {
	a, err := b.Named(ctx, q, name)
	for _, id := range a.Identities {
		if surface, there := id.Split(); surface == on {
			return string(there), err
		}
	}
	return name, err
}

// Locate finds a target through the first of an agent's apps that knows it. A person may be given by their account's name.
func (b Registry) Locate(ctx context.Context, q *store.Queries, apps []surface.App, t surface.Target) (_ surface.App, m chat.Inbound, first error) {
	for _, app := range apps {
		there := t
		var err error
		if there.Person, err = b.onSurface(ctx, q, t.Person, app.On); err == nil {
			err = surface.Repeat(ctx, (*surface.Error).Temporary, func() (err error) {
				m.Address, m.Direct, err = app.Surface.(surface.Locator).Locate(ctx, there)
				return err
			})
		}
		if err == nil || !surface.Classify(err).Final() {
			return app, m, err
		}
		first = cmp.Or(first, fmt.Errorf("%s refused it: %w", app.On, err))
	}
	return surface.App{}, m, cmp.Or(first, surface.Refusal("the agent is on no surface where it could post"))
}

// Admits applies an agent's `allow`. That does not bind the platform, nor callers of the API who stand for the installation.
func (b Registry) Admits(ctx context.Context, q *store.Queries, allow route.Allow, p chat.Person, on chat.Surface) (bool, error) {
	if allow.Admits(p, "") || p.ID == chat.Platform.ID || on == chat.API && NameOf(p.ID) == "" {
		return true, nil
	}
	if !allow.Linked && len(allow.Accounts) == 0 && NameOf(p.ID) == "" {
		return false, nil
	}
	a, err := b.Of(ctx, q, p.ID.On(on))
	listed := slices.ContainsFunc(a.Identities, func(id chat.Identity) bool { _, there := id.Split(); return slices.Contains(allow.People, there) })
	return err == nil && (allow.Admits(p, a.Name) || listed), err
}

// Set makes an account or changes its role, and links identities to it. An empty role keeps the old one.
func (b Registry) Set(ctx context.Context, tx *store.Tx, a Account) error {
	old, err := b.Named(ctx, tx.Queries, a.Name)
	if err != nil {
		return err
	}
	a.Role = cmp.Or(a.Role, old.Role, Member)
	switch {
	case !ValidName(a.Name):
		return Problem(`a name has up to 40 letters, digits, ".", "-" and "_"`)
	case !slices.Contains(Roles, a.Role):
		return Problem(fmt.Sprintf("%q is not a role; use one of %v", a.Role, Roles))
	case old.Configured && a.Role != old.Role:
		return Problem(a.Name + " has a role in the configuration; change it there")
	case old.Name == "":
		err = b.create(ctx, tx, a.Name, a.Role)
	case !old.Configured:
		err = tx.SetAccount(ctx, a.Name, string(a.Role))
	}
	if err != nil {
		return err
	}
	for _, id := range a.Identities {
		if err := b.linkFree(ctx, tx, a.Name, id); err != nil {
			return err
		}
	}
	return nil
}

func (b Registry) create(ctx context.Context, tx *store.Tx, name string, role Role) error {
	other, err := b.lookAlike(ctx, tx.Queries, name)
	if err != nil {
		return err
	}
	if other != "" {
		return Clash(fmt.Sprintf("there is an account named %s already, and names must differ by more than case", other))
	}
	// An earlier holder of the name may have been in the configuration.
	if _, err := bar(ctx, tx, name); err != nil {
		return err
	}
	if err := sever(ctx, tx, name); err != nil {
		return err
	}
	return tx.SetAccount(ctx, name, string(role))
}

// Remove erases an account with its links and sessions. Its person cannot sign up again by themselves.
func (b Registry) Remove(ctx context.Context, tx *store.Tx, name string) error {
	switch a, err := b.Named(ctx, tx.Queries, name); {
	case err != nil:
		return err
	case a.Name == "":
		return Problem(fmt.Sprintf("no account is named %q", name))
	case a.Configured:
		return Problem(name + " is in the configuration; remove it there")
	}
	barred, err := bar(ctx, tx, name)
	if err != nil {
		return err
	}
	if !barred {
		if err := tx.SetIdentity(ctx, removedName(name), nobody); err != nil {
			return err
		}
	}
	if err := sever(ctx, tx, name); err != nil {
		return err
	}
	return tx.DeleteAccount(ctx, name)
}

// sever ends all that a name has been given.
func sever(ctx context.Context, tx *store.Tx, name string) error {
	if err := tx.Disown(ctx, name); err != nil {
		return err
	}
	if err := tx.DeleteLoginsOf(ctx, Account{Name: name}.Person().ID.On(chat.Rooms)); err != nil {
		return err
	}
	if err := tx.DeleteIdentities(ctx, name); err != nil {
		return err
	}
	if err := tx.DeleteTokensOf(ctx, name); err != nil {
		return err
	}
	if err := tx.DeleteTickets(ctx, name, store.Session); err != nil {
		return err
	}
	return tx.DeleteTickets(ctx, name, store.SignIn)
}
