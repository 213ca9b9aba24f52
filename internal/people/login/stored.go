package login

import (
	"cmp"
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/store"
)

// identities returns a chat identity, and then the others of its account.
func (k *Manager) identities(ctx context.Context, q *store.Queries, id chat.Identity) ([]chat.Identity, error) {
	a, err := k.Accounts.Of(ctx, q, id)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(a.AllIdentities(), func(other chat.Identity) bool { return other == id })
	return append([]chat.Identity{id}, others...), nil
}

// loginsOf returns the logins that a person connected under any of their identities.
func (k *Manager) loginsOf(ctx context.Context, q *store.Queries, person chat.Identity) ([]store.Login, error) {
	ids, err := k.identities(ctx, q, person)
	if err != nil {
		return nil, err
	}
	var all []store.Login
	for _, id := range ids {
		rows, err := q.ListLogins(ctx, id)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// Connection is one of a person's logins.
type Connection struct {
	Name, Kind string
	// Broken is true when the provider refused the login the last time, or the login cannot be opened.
	Broken     bool
	Allowances []event.Allowance
}

// Connections lists a person's logins.
func (k *Manager) Connections(ctx context.Context, q *store.Queries, id chat.Identity) ([]Connection, error) {
	rows, err := k.loginsOf(ctx, q, id)
	if err != nil {
		return nil, err
	}
	return k.describe(ctx, q, rows)
}

// AllConnections lists every person's logins.
func (k *Manager) AllConnections(ctx context.Context, q *store.Queries) (map[chat.Identity][]Connection, error) {
	holders, err := q.LoginHolders(ctx)
	if err != nil {
		return nil, err
	}
	all := map[chat.Identity][]Connection{}
	for _, id := range holders {
		if id == installation {
			continue
		}
		rows, err := q.ListLogins(ctx, id)
		if err != nil {
			return nil, err
		}
		all[id], err = k.describe(ctx, q, rows)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// describe leaves out logins whose vendor is not in the configuration.
func (k *Manager) describe(ctx context.Context, q *store.Queries, rows []store.Login) ([]Connection, error) {
	var all []Connection
	for _, row := range rows {
		vendor, known := k.find(func(v Vendor) bool { return v.storedAs() == row.Provider })
		if !known {
			continue
		}
		id := payerID(row.Identity, row.Provider, Kind(row.Kind))
		state, err := q.GetPayer(ctx, id)
		if err != nil && !store.NotFound(err) {
			return nil, err
		}
		_, openErr := k.Sealer.Open(id, row.Sealed)
		all = append(all, Connection{
			Name:       vendor.Name,
			Kind:       kindNames[Kind(row.Kind)],
			Broken:     state.Broken || openErr != nil,
			Allowances: state.Allowances.V,
		})
	}
	return all, nil
}

// Disconnect erases a person's logins for a vendor, and reports whether there were any.
func (k *Manager) Disconnect(ctx context.Context, tx *store.Tx, person chat.Identity, v Vendor) (bool, error) {
	ids, err := k.identities(ctx, tx.Queries, person)
	if err != nil {
		return false, err
	}
	erased := false
	for _, id := range ids {
		n, err := tx.DeleteLogins(ctx, id, v.storedAs())
		if err != nil {
			return false, err
		}
		erased = erased || n > 0
		for kind := range kindNames {
			if err := tx.DeletePayer(ctx, payerID(id, v.storedAs(), kind)); err != nil {
				return false, err
			}
		}
	}
	if !erased {
		return false, nil
	}
	return true, tx.Audit(ctx, string(person), store.Disconnected, v.Name, "")
}

// save stores the login that an offer led to, and forgets the state of the login that it replaces.
func (k *Manager) save(ctx context.Context, o offer, value []byte) error {
	actor := cmp.Or(o.by, string(o.holder))
	return k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.Audit(ctx, actor, store.Connected, o.Name, kindNames[o.kind]); err != nil {
			return err
		}
		if err := tx.DeletePayer(ctx, o.payerID()); err != nil {
			return err
		}
		return tx.SetLogin(ctx, store.SetLoginParams{
			Identity:  o.holder,
			Provider:  o.storedAs(),
			Kind:      string(o.kind),
			Sealed:    k.Sealer.Seal(o.payerID(), value),
			CreatedAt: store.Now(),
		})
	})
}
