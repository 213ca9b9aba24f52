package account

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"parley/internal/domain/chat"
	"parley/internal/domain/roster"
	"parley/internal/store"
)

// An identity on these surfaces is a way to sign in to the console.
const (
	// Email is for a verified address, in lower case.
	Email = roster.Email
	// subjects is for an identity provider with its own name for a person.
	subjects chat.Surface = "oidc"
)

// SignsIn reports whether an identity is one for single sign-on, and not one in a chat.
func SignsIn(id chat.Identity) bool {
	on, _ := id.Split()
	return on == Email || on == subjects
}

// nobody holds the identities that were taken from an account. Such a row keeps its person from signing up again.
const nobody = ""

// holds reports whether an account has an identity that begins with prefix.
func holds(a Account, prefix string) bool {
	return slices.ContainsFunc(a.Identities, func(id chat.Identity) bool {
		return strings.HasPrefix(string(id), prefix)
	})
}

// LookAlike reports whether two names differ at most in letter case or width.
func LookAlike(a, b string) bool { return strings.EqualFold(norm.NFKC.String(a), norm.NFKC.String(b)) }

// lookAlike returns the name of an account that differs from name at most in letter case or width, or "".
func (r Registry) lookAlike(ctx context.Context, q *store.Queries, name string) (string, error) {
	a, err := r.find(ctx, q, func(a Account) bool {
		return LookAlike(a.Name, name)
	})
	return a.Name, err
}

// link gives an identity to an account, also if another had it.
func (r Registry) link(ctx context.Context, tx *store.Tx, to string, id chat.Identity) error {
	if _, person := id.Split(); NameOf(person) != "" {
		return Problem(string(id) + " is an account's own, and cannot be linked to another")
	}
	holder, err := r.holder(ctx, tx.Queries, id)
	if err != nil {
		return err
	}
	if r.configures(id) && holder != to {
		return Problem(string(id) + " is linked in the configuration; change it there")
	}
	return tx.SetIdentity(ctx, id, to)
}

// linkFree is link for an identity that no other account has. The command line's identity is always free.
func (r Registry) linkFree(ctx context.Context, tx *store.Tx, to string, id chat.Identity) error {
	holder, err := r.holder(ctx, tx.Queries, id)
	if err != nil {
		return err
	}
	if holder != nobody && holder != to && !r.configures(id) && id != chat.Local.ID.On(chat.API) {
		return Clash(fmt.Sprintf("the account %s has %s already; unlink it there first", holder, id))
	}
	return r.link(ctx, tx, to, id)
}

func (r Registry) holder(ctx context.Context, q *store.Queries, id chat.Identity) (string, error) {
	a, err := r.find(ctx, q, func(a Account) bool { return slices.Contains(a.Identities, id) })
	return a.Name, err
}

// overriddenHolder returns the account to which an identity is linked in the store while the configuration gives that
// identity to another, or nobody.
func (r Registry) overriddenHolder(ctx context.Context, q *store.Queries, id chat.Identity) (string, error) {
	links, err := q.ListIdentities(ctx)
	if err != nil {
		return nobody, err
	}
	i := slices.IndexFunc(links, func(link store.Identity) bool { return link.Identity == id })
	if i < 0 {
		return nobody, nil
	}
	stored, err := r.Named(ctx, q, links[i].Account)
	if err != nil || slices.Contains(stored.Identities, id) {
		return nobody, err
	}
	return stored.Name, nil
}

// Unlink takes an identity from an account.
func (r Registry) Unlink(ctx context.Context, tx *store.Tx, name string, id chat.Identity) error {
	overridden, err := r.overriddenHolder(ctx, tx.Queries, id)
	if err != nil {
		return err
	}
	if overridden != nobody && overridden == name {
		return tx.SetIdentity(ctx, id, nobody)
	}
	holder, err := r.holder(ctx, tx.Queries, id)
	switch {
	case err != nil:
		return err
	case holder != name:
		return Clash(fmt.Sprintf("the account %s does not have %s", name, id))
	case r.configures(id):
		return Problem(string(id) + " is linked in the configuration; change it there")
	}
	return tx.SetIdentity(ctx, id, nobody)
}

// bar gives an account's addresses and subjects to nobody. It reports whether there were any.
func bar(ctx context.Context, tx *store.Tx, name string) (barred bool, err error) {
	links, err := tx.ListIdentities(ctx)
	if err != nil {
		return false, err
	}
	for _, link := range links {
		if link.Account != name || !SignsIn(link.Identity) {
			continue
		}
		if err := tx.SetIdentity(ctx, link.Identity, nobody); err != nil {
			return false, err
		}
		barred = true
	}
	return barred, nil
}

// removedName stands for a removed person of whom nothing but the account's name was known.
func removedName(name string) chat.Identity {
	return chat.PersonID(strings.ToLower(name)).On("removed")
}

// everLinked reports whether any of the identities is stored. One that is stored and that no account has was
// unlinked, or its account was removed, here or from the configuration.
func everLinked(ctx context.Context, q *store.Queries, ids ...chat.Identity) (bool, error) {
	links, err := q.ListIdentities(ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(links, func(link store.Identity) bool { return slices.Contains(ids, link.Identity) }), nil
}
