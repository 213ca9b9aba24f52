package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"parley/internal/account"
	"parley/internal/store"
)

// Users is the list of accounts.
type Users struct {
	Users []account.Account `json:"users" nullable:"false"`
}

// Invitation is a link that signs someone in once.
type Invitation struct {
	Link string `json:"link"`
}

// Users lists the accounts.
func (s *Service) Users(ctx context.Context, by Caller) (Users, error) {
	if err := by.may(Administer); err != nil {
		return Users{}, err
	}
	all, err := s.Inbox.Accounts.All(ctx, s.Store.Queries)
	return Users{append([]account.Account{}, all...)}, err
}

// Names lists the accounts' names, which anyone who can read may know.
func (s *Service) Names(ctx context.Context, by Caller) (names []string, _ error) {
	if err := by.may(Read); err != nil {
		return nil, err
	}
	all, err := s.Inbox.Accounts.All(ctx, s.Store.Queries)
	for _, a := range all {
		names = append(names, a.Name)
	}
	return names, err
}

// SetUser makes an account or changes its role, and links chat identities to it.
func (s *Service) SetUser(ctx context.Context, by Caller, a account.Account) (Users, error) {
	for _, id := range a.Identities {
		if on, person := id.Split(); on == "" || person == "" || !plausible(string(id)) {
			return Users{}, refuse(Invalid, "%q is not a surface and an id, such as slack:U0123ABCD", id)
		}
	}
	return s.changeUsers(ctx, by, a.Name, func(ctx context.Context, tx *store.Tx) error {
		if a.Role == account.Owner && by.role != account.Owner {
			return refuse(Forbidden, "only an owner makes an owner")
		}
		for _, id := range a.Identities {
			holder, err := s.Inbox.Accounts.Of(ctx, tx.Queries, id)
			if err := cmp.Or(err, by.outranks(holder)); err != nil {
				return err
			}
		}
		detail := strings.TrimSuffix(fmt.Sprintf("role %s, linked to %v", cmp.Or(a.Role, "as it was"), a.Identities), ", linked to []")
		return cmp.Or(s.Inbox.Accounts.Set(ctx, tx, a), tx.Audit(ctx, by.audited(), store.Granted, a.Name, detail))
	})
}

// RemoveUser erases an account.
func (s *Service) RemoveUser(ctx context.Context, by Caller, name string) (Users, error) {
	return s.changeUsers(ctx, by, name, func(ctx context.Context, tx *store.Tx) error {
		return cmp.Or(s.Inbox.Accounts.Remove(ctx, tx, name), tx.Audit(ctx, by.audited(), store.Revoked, name, "account"))
	})
}

// Invite makes a sign-in link for an account.
func (s *Service) Invite(ctx context.Context, by Caller, name string) (i Invitation, err error) {
	_, err = s.changeUsers(ctx, by, name, func(ctx context.Context, tx *store.Tx) error {
		path, err := s.Inbox.Accounts.Invite(ctx, tx, name, by.audited())
		i.Link = s.Inbox.Commands.ConsoleURL + path
		if err == nil && name != by.Account() {
			err = s.Hub.Warn(ctx, tx, name, by.Person.Shown()+" made a link that signs in as you. Whoever opens it can read this DM.")
		}
		return cmp.Or(err, tx.Audit(ctx, by.audited(), store.Granted, name, "a sign-in link"))
	})
	return i, err
}

func (c Caller) outranks(a account.Account) error {
	if a.Role == account.Owner && c.role != account.Owner {
		return refuse(Forbidden, "only an owner can act on an owner's account")
	}
	return c.may(Administer)
}

func (s *Service) changeUsers(ctx context.Context, by Caller, name string, change func(context.Context, *store.Tx) error) (Users, error) {
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		a, err := s.Inbox.Accounts.Named(ctx, tx.Queries, name)
		if err := cmp.Or(err, by.outranks(a)); err != nil {
			return err
		}
		return change(ctx, tx)
	})
	if problem, ok := errors.AsType[account.Problem](err); ok {
		err = refuse(Invalid, "%s", problem)
	}
	if err != nil {
		return Users{}, err
	}
	return s.Users(ctx, by)
}
