package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Set makes an account or changes its role, and links identities to it. An empty role keeps the old one.
func (r Registry) Set(ctx context.Context, tx *store.Tx, a Account) error {
	old, err := r.Named(ctx, tx.Queries, a.Name)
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
		err = r.create(ctx, tx, a.Name, a.Role)
	case !old.Configured:
		err = tx.SetAccount(ctx, a.Name, string(a.Role))
	}
	if err != nil {
		return err
	}
	for _, id := range a.Identities {
		if err := r.linkFree(ctx, tx, a.Name, id); err != nil {
			return err
		}
	}
	return nil
}

func (r Registry) create(ctx context.Context, tx *store.Tx, name string, role Role) error {
	other, err := r.lookAlike(ctx, tx.Queries, name)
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
	if err := r.revokeAll(ctx, tx, name); err != nil {
		return err
	}
	return tx.SetAccount(ctx, name, string(role))
}

// Remove erases an account with its links and sessions. Its person cannot sign up again by themselves.
func (r Registry) Remove(ctx context.Context, tx *store.Tx, name string) error {
	a, err := r.existing(ctx, tx.Queries, name)
	if err != nil {
		return err
	}
	if a.Configured {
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
	if err := r.revokeAll(ctx, tx, name); err != nil {
		return err
	}
	return tx.DeleteAccount(ctx, name)
}

// revokeAll takes away all that a name has been given.
func (r Registry) revokeAll(ctx context.Context, tx *store.Tx, name string) error {
	if err := r.retire(ctx, tx, name); err != nil {
		return err
	}
	if err := tx.DeletePasskeysOf(ctx, name); err != nil {
		return err
	}
	if err := tx.DeleteRememberedApprovalsBy(ctx, name); err != nil {
		return err
	}
	if err := tx.Disown(ctx, name); err != nil {
		return err
	}
	if err := tx.DeleteLoginsOf(ctx, Account{Name: name}.Person().ID.On(chat.Rooms)); err != nil {
		return err
	}
	for _, id := range (Account{Name: name}).AllIdentities() {
		if err := tx.RetireNotes(ctx, id); err != nil {
			return err
		}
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
	if err := tx.DeleteTickets(ctx, name, store.CommandLine); err != nil {
		return err
	}
	return tx.DeleteTickets(ctx, name, store.SignIn)
}

// retire keeps what a name's holder has spent together, and apart from the next holder's. It also stops what was to
// run in their name.
func (r Registry) retire(ctx context.Context, tx *store.Tx, name string) error {
	links, err := tx.ListIdentities(ctx)
	if err != nil {
		return err
	}
	gone := Account{Name: name}
	for _, link := range links {
		if link.Account == name && !r.configures(link.Identity) {
			gone.Identities = append(gone.Identities, link.Identity)
		}
	}
	now := store.Now()
	for _, id := range gone.AllIdentities() {
		retired := store.RetireSpendParams{Former: name, RemovedAt: now, Speaker: id}
		if !slices.Contains(gone.Identities, id) {
			retired.Suffix = fmt.Sprint("#", now.UnixMicro())
		}
		if err := tx.RetireSpend(ctx, retired); err != nil {
			return err
		}
		if err := tx.DisownSchedules(ctx, retired.Suffix, id); err != nil {
			return err
		}
		if err := tx.CancelRemindersOf(ctx, id); err != nil {
			return err
		}
	}
	return nil
}
