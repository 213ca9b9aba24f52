package ops

import (
	"context"
	"strings"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
)

// self names the account of a caller who is signed in. A token cannot change how its account signs in, since a revoked
// token would live on in that.
func (c Caller) self() (string, error) {
	if c.Account() == "" || c.token != "" {
		return "", refuse(Forbidden, "that can be done only by a person who is signed in to the console")
	}
	return c.Account(), nil
}

// mayManage admits an account's own person, and an admin who outranks it.
func (s *People) mayManage(ctx context.Context, by Caller, name string) error {
	if self, err := by.self(); err == nil && self == name {
		return nil
	}
	if err := by.may(resource.Administer); err != nil {
		return err
	}
	a, err := s.Accounts.Named(ctx, s.Store.Queries, name)
	if err != nil {
		return err
	}
	return by.outranks(a)
}

// Passkeys makes and checks the passkeys of the console's address.
func (s *People) Passkeys(oidc account.OIDC) account.Passkeys {
	return account.Passkeys{
		Accounts: s.Accounts, Site: account.SiteOf(s.ConsoleURL), OIDC: oidc,
		Sealer: s.Logins.Sealer,
	}
}

// PasskeysOf lists an account's passkeys, for its person or an admin.
func (s *People) PasskeysOf(ctx context.Context, by Caller, name string) ([]store.Passkey, error) {
	if err := by.may(resource.Administer); err != nil && name != by.Account() {
		return nil, err
	}
	return s.Store.PasskeysOf(ctx, store.Text(name))
}

// BeginPasskey asks the caller's browser for a new passkey.
func (s *People) BeginPasskey(
	ctx context.Context, by Caller, oidc account.OIDC, name string,
) (account.Challenge, error) {
	self, err := by.self()
	if err != nil {
		return account.Challenge{}, err
	}
	return s.Passkeys(oidc).BeginAdding(ctx, s.Store.Queries, self, strings.TrimSpace(name))
}

// AddPasskey gives the caller a passkey. Their DMs are told, since whoever got in by a link could use one to stay.
func (s *People) AddPasskey(
	ctx context.Context, by Caller, oidc account.OIDC, name string, proof account.Proof,
) error {
	self, err := by.self()
	if err != nil {
		return err
	}
	name = strings.TrimSpace(name)
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := s.Passkeys(oidc).Add(ctx, tx, self, name, proof); err != nil {
			return err
		}
		const warning = "A passkey was added to your account. If that was not you, remove it under Your account."
		if err := s.Hub.Warn(ctx, tx, self, warning); err != nil {
			return err
		}
		return tx.Audit(ctx, by.audited(), store.Granted, self, "the passkey "+name)
	})
}

// RemovePasskey takes a passkey from an account.
func (s *People) RemovePasskey(ctx context.Context, by Caller, holder, id string) error {
	if err := s.mayManage(ctx, by, holder); err != nil {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		name, err := tx.DeletePasskey(ctx, store.Text(holder), store.Text(id))
		if store.NotFound(err) {
			return refuse(NotFound, "that passkey has been removed already")
		}
		if err != nil {
			return err
		}
		return tx.Audit(ctx, by.audited(), store.Revoked, holder, "the passkey "+name)
	})
}

// LinkDevice returns the path of a link that signs the caller in on another device.
func (s *People) LinkDevice(ctx context.Context, by Caller, oidc account.OIDC) (path string, _ error) {
	self, err := by.self()
	if err != nil {
		return "", err
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		path, err = s.Accounts.LinkDevice(ctx, tx, oidc, self)
		if err != nil {
			return err
		}
		return tx.Audit(ctx, by.audited(), store.Granted, self, "a sign-in link for another device")
	})
	return path, err
}

// UnlinkOwn takes a chat identity from the caller's account.
func (s *People) UnlinkOwn(ctx context.Context, by Caller, id chat.Identity) error {
	self, err := by.self()
	if err != nil {
		return err
	}
	if account.SignsIn(id) {
		return refuse(Forbidden, "that is how you use single sign-on, so only an admin can unlink it")
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return s.unlink(ctx, tx, by, self, id) })
}

func (s *People) unlink(ctx context.Context, tx *store.Tx, by Caller, name string, id chat.Identity) error {
	if err := s.Accounts.Unlink(ctx, tx, name, id); err != nil {
		return err
	}
	return tx.Audit(ctx, by.audited(), store.Revoked, name, "the link to "+string(id))
}
