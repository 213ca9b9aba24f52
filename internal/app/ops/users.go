package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/surface/room"
)

// People holds the operations on accounts, with their passkeys, tokens and logins.
type People struct {
	Store      *store.Store
	Agents     *live.Value[agent.Set]
	Apps       *live.Value[surface.Apps]
	Accounts   account.Registry
	Logins     *login.Manager
	Hub        *room.Hub
	ConsoleURL string
}

// Users lists the accounts.
func (s *People) Users(ctx context.Context, by Caller) (resource.Users, error) {
	if err := by.may(resource.Administer); err != nil {
		return resource.Users{}, err
	}
	all, err := s.Accounts.All(ctx, s.Store.Queries)
	return resource.Users{Users: append([]account.Account{}, all...)}, err
}

// Names lists the accounts' names, which anyone who can read may know.
func (s *People) Names(ctx context.Context, by Caller) (names []string, _ error) {
	if err := by.may(resource.Read); err != nil {
		return nil, err
	}
	all, err := s.Accounts.All(ctx, s.Store.Queries)
	for _, a := range all {
		names = append(names, a.Name)
	}
	return names, err
}

// NoRole is the role of a name that has no account.
const NoRole account.Role = "none"

// UserChange is what is to become of an account.
type UserChange struct {
	Name string
	// Role is empty to keep the account's role.
	Role         account.Role
	Link, Unlink []chat.Identity
	// Was, if set, is the role that the caller last saw. The change is refused if the account has another.
	Was account.Role
	// MustExist refuses the change in place of making the account.
	MustExist bool
}

// SetUser makes an account or changes its role, and links identities to it.
func (s *People) SetUser(ctx context.Context, by Caller, a account.Account) (resource.Users, error) {
	return s.ChangeUser(ctx, by, UserChange{Name: a.Name, Role: a.Role, Link: a.Identities})
}

// ChangeUser is SetUser that can also unlink, and can refuse a change that was decided on an outdated view.
func (s *People) ChangeUser(ctx context.Context, by Caller, c UserChange) (_ resource.Users, err error) {
	c.Link, err = checkIdentities(c.Link)
	if err != nil {
		return resource.Users{}, err
	}
	c.Unlink, err = checkIdentities(c.Unlink)
	if err != nil {
		return resource.Users{}, err
	}
	book := s.Accounts
	return s.changeUsers(ctx, by, c.Name, func(ctx context.Context, tx *store.Tx) error {
		if err := s.mayChange(ctx, tx.Queries, by, c); err != nil {
			return err
		}
		for _, id := range c.Unlink {
			if err := s.unlink(ctx, tx, by, c.Name, id); err != nil {
				return err
			}
		}
		if len(c.Unlink) > 0 && c.Role == "" && len(c.Link) == 0 {
			return nil
		}
		if err := book.Set(ctx, tx, account.Account{Name: c.Name, Role: c.Role, Identities: c.Link}); err != nil {
			return err
		}
		detail := fmt.Sprint("role ", cmp.Or(c.Role, "as it was"))
		if len(c.Link) > 0 {
			detail += ", linked to " + store.Listed(c.Link)
		}
		return tx.Audit(ctx, by.audited(), store.Granted, c.Name, detail)
	})
}

// checkIdentities returns the identities with addresses in lower case, which is how a sign-in looks them up.
func checkIdentities(given []chat.Identity) (all []chat.Identity, _ error) {
	for _, id := range given {
		on, person := id.Split()
		if on == "" || person == "" || !plausible(string(id)) {
			return nil, refuse(Invalid, "%q is not a surface and an id, such as slack:U0123ABCD", id)
		}
		if on == account.Email {
			id = chat.PersonID(strings.ToLower(strings.TrimSpace(string(person)))).On(on)
		}
		all = append(all, id)
	}
	return all, nil
}

func (s *People) mayChange(ctx context.Context, q *store.Queries, by Caller, c UserChange) error {
	if c.Role == account.Owner && by.role != account.Owner {
		return refuse(Forbidden, "only an owner makes an owner")
	}
	for _, id := range c.Link {
		holder, err := s.Accounts.Of(ctx, q, id)
		if err != nil {
			return err
		}
		if err := by.outranks(holder); err != nil {
			return err
		}
	}
	stored, err := s.Accounts.Named(ctx, q, c.Name)
	if err != nil {
		return err
	}
	role := cmp.Or(stored.Role, NoRole)
	switch {
	case role == NoRole && (c.MustExist || slices.Contains(account.Roles, c.Was)):
		return refuse(Conflict, "the account %s has been removed; to bring it back, invite that person again", c.Name)
	case c.Was == "" || c.Was == role:
		return nil
	case c.Was == NoRole:
		return refuse(Conflict, "someone has that name already")
	default:
		return refuse(Conflict, "the role of %s is %s, not %s; look again before you change it", c.Name, role, c.Was)
	}
}

// RemoveUser erases an account.
func (s *People) RemoveUser(ctx context.Context, by Caller, name string) (resource.Users, error) {
	return s.changeUsers(ctx, by, name, func(ctx context.Context, tx *store.Tx) error {
		if err := s.Accounts.Remove(ctx, tx, name); err != nil {
			return err
		}
		return tx.Audit(ctx, by.audited(), store.Revoked, name, "account")
	})
}

// Invite makes a sign-in link for an account.
func (s *People) Invite(ctx context.Context, by Caller, name string) (resource.Invitation, error) {
	var invitation resource.Invitation
	_, err := s.changeUsers(ctx, by, name, func(ctx context.Context, tx *store.Tx) error {
		path, err := s.Accounts.Invite(ctx, tx, name, by.audited())
		if err != nil {
			return err
		}
		invitation.Link = s.ConsoleURL + path
		if name != by.Account() {
			warning := by.Person.Shown() + " made a link that signs in as you. Whoever opens it can read this DM."
			if err := s.Hub.Warn(ctx, tx, name, warning); err != nil {
				return err
			}
		}
		return tx.Audit(ctx, by.audited(), store.Granted, name, "a sign-in link")
	})
	return invitation, err
}

func (c Caller) outranks(a account.Account) error {
	if a.Role == account.Owner && c.role != account.Owner {
		return refuse(Forbidden, "only an owner can act on an owner's account")
	}
	return c.may(resource.Administer)
}

func (s *People) changeUsers(
	ctx context.Context, by Caller, name string, change func(context.Context, *store.Tx) error,
) (resource.Users, error) {
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		a, err := s.Accounts.Named(ctx, tx.Queries, name)
		if err != nil {
			return err
		}
		if err := by.outranks(a); err != nil {
			return err
		}
		return change(ctx, tx)
	})
	if clash, ok := errors.AsType[account.Clash](err); ok {
		return resource.Users{}, refuse(Conflict, "%s", clash)
	}
	if problem, ok := errors.AsType[account.Problem](err); ok {
		return resource.Users{}, refuse(Invalid, "%s", problem)
	}
	if err != nil {
		return resource.Users{}, err
	}
	return s.Users(ctx, by)
}
