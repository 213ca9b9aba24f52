package login

import (
	"context"
	"errors"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// installation holds the shared keys that were entered in the console. One in the configuration comes first.
const installation chat.Identity = "shared"

func (k *Manager) sharedKey(ctx context.Context, q *store.Queries, v Vendor) (string, error) {
	if v.APIKey != "" {
		return v.APIKey, nil
	}
	row, err := q.GetLogin(ctx, installation, string(v.Provider), string(Key))
	if store.NotFound(err) {
		return "", nil
	}
	// One that cannot be opened counts as missing, which asks for another.
	key, _ := k.Sealer.Open(payerID(installation, row.Provider, Key), row.Sealed)
	return string(key), err
}

// Shared is the state of a provider's shared login.
type Shared struct {
	Name, Provider string
	// Configured is set if its key is in the configuration.
	Present, Configured, Broken bool
}

// SharedLogins lists one for each provider.
func (k *Manager) SharedLogins(ctx context.Context, q *store.Queries) (all []Shared, _ error) {
	for _, v := range k.Vendors.Get() {
		key, err := k.sharedKey(ctx, q, v)
		state, stateErr := q.GetPayer(ctx, payerID(installation, string(v.Provider), Key))
		if err != nil || stateErr != nil && !store.NotFound(stateErr) {
			return nil, errors.Join(err, stateErr)
		}
		if v.Server == nil {
			all = append(all, Shared{v.Name, string(v.Provider), key != "", v.APIKey != "", state.Broken})
		}
	}
	return all, nil
}

// SetShared checks a key with its provider and stores it, or says what is wrong.
func (k *Manager) SetShared(ctx context.Context, by, name, key string) (problem string) {
	switch v, known := k.Named(name); {
	case !known || v.Server != nil:
		return "There is no such provider."
	case v.APIKey != "":
		return "That key is in the configuration. Change it there."
	default:
		return k.connectKey(ctx, offer{Vendor: v, holder: installation, kind: Key, by: by}, tidy(key))
	}
}

// tidy takes off what a paste brings along.
func tidy(value string) string { return strings.Trim(value, " \t\r\n\u00a0\u200b\"'“”`") }
