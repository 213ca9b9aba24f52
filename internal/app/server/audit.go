package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parley/internal/store"
)

// auditSettings adds to the audit log what the configuration changes of policy and roles, also while the server was down.
func (n *Node) auditSettings(ctx context.Context) {
	for ctx.Err() == nil {
		s, changed := n.settings.Watch()
		var roles []string
		for _, a := range s.Users {
			roles = append(roles, fmt.Sprint(a.Name, ": ", a.Role, " ", a.Identities))
		}
		err := n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			err := tx.AuditSetting(ctx, store.RolesChanged, "users", strings.Join(roles, "; "))
			for _, id := range slices.Sorted(maps.Keys(s.Agents)) {
				rules := s.Agents[id].Policy.String()
				for _, server := range s.Agents[id].Servers {
					rules = strings.TrimPrefix(rules+"; uses "+server.Name, "; ")
				}
				err = errors.Join(err, tx.AuditSetting(ctx, store.PolicyChanged, string(id), rules))
			}
			return err
		})
		if err != nil {
			n.Log.Error("cannot audit the configuration", "err", err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
