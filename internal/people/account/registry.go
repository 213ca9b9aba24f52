package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/lib/live"
	"parley/internal/store"
)

// Registry holds the configuration's accounts, and reads the stored ones behind them. Accounts are few, so each
// look-up reads them all.
type Registry struct{ Configured *live.Value[[]Account] }

// All lists every account by name. An identity that the configuration lists belongs to the configured account alone.
func (r Registry) All(ctx context.Context, q *store.Queries) ([]Account, error) {
	stored, err := q.ListAccounts(ctx)
	if err != nil {
		return nil, err
	}
	links, err := q.ListIdentities(ctx)
	if err != nil {
		return nil, err
	}
	configured := r.Configured.Get()
	all := slices.Clone(configured)
	for _, row := range stored {
		if !slices.ContainsFunc(configured, named(row.Name)) {
			all = append(all, Account{Name: row.Name, Role: Role(row.Role)})
		}
	}
	for _, link := range links {
		i := slices.IndexFunc(all, named(link.Account))
		if i >= 0 && !r.configures(link.Identity) {
			all[i].Identities = append(slices.Clip(all[i].Identities), link.Identity)
		}
	}
	slices.SortFunc(all, func(a, b Account) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

func named(name string) func(Account) bool {
	return func(a Account) bool { return a.Name == name }
}

// configures reports whether the configuration lists an identity.
func (r Registry) configures(id chat.Identity) bool {
	return slices.ContainsFunc(r.Configured.Get(), func(a Account) bool { return slices.Contains(a.Identities, id) })
}

// find returns the first account that matches, or the zero Account.
func (r Registry) find(ctx context.Context, q *store.Queries, matches func(Account) bool) (Account, error) {
	all, err := r.All(ctx, q)
	if err != nil {
		return Account{}, err
	}
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i], nil
	}
	return Account{}, nil
}

// Named finds an account, or returns the zero Account.
func (r Registry) Named(ctx context.Context, q *store.Queries, name string) (Account, error) {
	return r.find(ctx, q, named(name))
}

// existing is Named for an account that must exist.
func (r Registry) existing(ctx context.Context, q *store.Queries, name string) (Account, error) {
	a, err := r.Named(ctx, q, name)
	if err == nil && a.Name == "" {
		return a, Problem(fmt.Sprintf("no account is named %q", name))
	}
	return a, err
}

// Of finds a chat identity's account, or returns the zero Account. Whoever uses the server's socket counts as the
// owner, if there is just one owner and the socket's identity is not linked.
func (r Registry) Of(ctx context.Context, q *store.Queries, id chat.Identity) (Account, error) {
	a, err := r.find(ctx, q, func(a Account) bool { return slices.Contains(a.AllIdentities(), id) })
	if err != nil {
		return Account{}, err
	}
	if a.Name == "" && id == chat.Local.ID.On(chat.API) {
		return r.soleOwner(ctx, q)
	}
	return a, nil
}

// soleOwner returns the zero Account unless there is exactly one owner.
func (r Registry) soleOwner(ctx context.Context, q *store.Queries) (Account, error) {
	all, err := r.All(ctx, q)
	if err != nil {
		return Account{}, err
	}
	owners := slices.DeleteFunc(all, func(a Account) bool { return a.Role != Owner })
	if len(owners) != 1 {
		return Account{}, nil
	}
	return owners[0], nil
}

// Admits applies an agent's `allow`. That setting binds neither the platform, nor callers of the API who stand for the
// installation.
func (r Registry) Admits(
	ctx context.Context, q *store.Queries, allow route.Allow, p chat.Person, on chat.Surface,
) (bool, error) {
	isAccount := NameOf(p.ID) != ""
	if allow.Admits(p, "") || p.ID == chat.Platform.ID || on == chat.API && !isAccount {
		return true, nil
	}
	if !allow.Linked && len(allow.Accounts) == 0 && !isAccount {
		return false, nil
	}
	a, err := r.Of(ctx, q, p.ID.On(on))
	if err != nil {
		return false, err
	}
	listed := slices.ContainsFunc(a.Identities, func(id chat.Identity) bool {
		_, person := id.Split()
		return slices.Contains(allow.People, person)
	})
	return listed || allow.Admits(p, a.Name), nil
}
