package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/internal/people/account"
	"parley/internal/store"
)

// auditSettings records the configuration's changes of policy and roles in the audit log, until ctx ends.
// That includes the changes that were made while the server was down.
func (n *Node) auditSettings(ctx context.Context) {
	for ctx.Err() == nil {
		s, changed := n.settings.Watch()
		err := n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return audit(ctx, tx, s) })
		if err != nil {
			n.Log.Error("cannot audit the configuration", "err", err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func audit(ctx context.Context, tx *store.Tx, s Settings) error {
	var roles []string
	for _, a := range s.Users {
		role := a.Name + ": " + string(a.Role)
		if len(a.Identities) > 0 {
			role += " (" + store.Listed(a.Identities) + ")"
		}
		roles = append(roles, role)
	}
	if err := tx.AuditSetting(ctx, store.RolesChanged, "users", strings.Join(roles, "; ")); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(s.Agents)) {
		rules := s.Agents[id].Policy.String()
		for _, server := range s.Agents[id].Servers {
			rules = strings.TrimPrefix(rules+"; uses "+server.Name, "; ")
		}
		if err := tx.AuditSetting(ctx, store.PolicyChanged, string(id), rules); err != nil {
			return err
		}
	}
	return nil
}

// checkUserNames refuses two configured users whose names look alike. The first release allowed that, so a pair that
// the server last ran with stays. The audit log tells which users those were.
func checkUserNames(ctx context.Context, db *store.Store, users []account.Account) error {
	for i, a := range users {
		for _, b := range users[:i] {
			if !account.LookAlike(a.Name, b.Name) {
				continue
			}
			roles, err := db.AuditedSetting(ctx, store.RolesChanged, "users")
			if err != nil {
				return err
			}
			ranWith := func(name string) bool { return strings.Contains("; "+roles, "; "+name+": ") }
			if !ranWith(a.Name) || !ranWith(b.Name) {
				const refusal = "users.%s: there is a user named %s already, and people could not tell the two apart; " +
					"choose another name"
				return fmt.Errorf(refusal, a.Name, b.Name)
			}
		}
	}
	return nil
}
