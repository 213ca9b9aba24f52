package ops

import (
	"context"
	"errors"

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
func (s *Service) Users(ctx context.Context) (Users, error) {
	all, err := s.Inbox.Accounts.All(ctx, s.Store.Queries)
	return Users{append([]account.Account{}, all...)}, err
}

// SetUser makes an account or changes its role, and links chat identities to it.
func (s *Service) SetUser(ctx context.Context, a account.Account) (Users, error) {
	for _, id := range a.Identities {
		if on, person := id.Split(); on == "" || person == "" || !plausible(string(id)) {
			return Users{}, refuse(Invalid, "%q is not a surface and an id, such as slack:U0123ABCD", id)
		}
	}
	return s.changeUsers(ctx, func(ctx context.Context, tx *store.Tx) error { return s.Inbox.Accounts.Set(ctx, tx, a) })
}

// RemoveUser erases an account.
func (s *Service) RemoveUser(ctx context.Context, name string) (Users, error) {
	return s.changeUsers(ctx, func(ctx context.Context, tx *store.Tx) error { return s.Inbox.Accounts.Remove(ctx, tx, name) })
}

// Invite makes a sign-in link for an account.
func (s *Service) Invite(ctx context.Context, name string) (i Invitation, err error) {
	_, err = s.changeUsers(ctx, func(ctx context.Context, tx *store.Tx) error {
		path, err := s.Inbox.Accounts.Invite(ctx, tx, name)
		i.Link = s.Inbox.Commands.ConsoleURL + path
		return err
	})
	return i, err
}

func (s *Service) changeUsers(ctx context.Context, change func(context.Context, *store.Tx) error) (Users, error) {
	err := s.Store.Write(ctx, change)
	if problem, ok := errors.AsType[account.Problem](err); ok {
		err = refuse(Invalid, "%s", problem)
	}
	if err != nil {
		return Users{}, err
	}
	return s.Users(ctx)
}
