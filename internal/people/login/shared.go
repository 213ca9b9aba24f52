package login

import (
	"context"
	"strings"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/model"
	"parley/internal/store"
)

// installation holds the shared keys that were entered in the console. A key in the configuration comes first.
const installation chat.Identity = "shared"

// configured reports whether the configuration alone says how shared calls sign in.
func (v Vendor) configured() bool { return v.APIKey != "" || v.Bearer != "" || !v.TakesKeys() }

func (k *Manager) sharedPayer(ctx context.Context, q *store.Queries, vendor Vendor, a agent.Agent) (Payer, error) {
	key, err := k.sharedKey(ctx, q, vendor)
	if err != nil {
		return Payer{}, err
	}
	vendor.APIKey = key
	if !vendor.hasLogin() {
		return Payer{}, &NoPayerError{Say: a.NoLogin}
	}
	whose := "the shared API key"
	if key == "" {
		whose = "the shared login"
	}
	return Payer{
		Vendor: vendor,
		Login:  model.NewLogin(vendor.Settings),
		ID:     payerID(installation, vendor.storedAs(), Key),
		Whose:  whose + vendor.suffix(),
		Kind:   Key,
	}, nil
}

func (v Vendor) hasLogin() bool { return v.APIKey != "" || v.Bearer != "" || v.Keyless }

func (k *Manager) sharedKey(ctx context.Context, q *store.Queries, v Vendor) (string, error) {
	if v.configured() {
		return v.APIKey, nil
	}
	row, err := q.GetLogin(ctx, installation, v.storedAs(), string(Key))
	if store.NotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	// A key that cannot be opened counts as missing, so that the owner is asked for another.
	key, _ := k.Sealer.Open(payerID(installation, row.Provider, Key), row.Sealed)
	return string(key), nil
}

// Shared is the state of a provider's shared login.
type Shared struct {
	Name, Provider string
	// Configured is true if the key is in the configuration.
	Present, Configured, Broken bool
}

// SharedLogins lists the shared login of each provider.
func (k *Manager) SharedLogins(ctx context.Context, q *store.Queries) ([]Shared, error) {
	var all []Shared
	for _, v := range k.Vendors.Get() {
		if v.Server != nil {
			continue
		}
		key, err := k.sharedKey(ctx, q, v)
		if err != nil {
			return nil, err
		}
		state, err := q.GetPayer(ctx, payerID(installation, v.storedAs(), Key))
		if err != nil && !store.NotFound(err) {
			return nil, err
		}
		all = append(all, Shared{
			Name: v.Name, Provider: string(v.Provider),
			Present: key != "" || v.hasLogin(), Configured: v.configured(), Broken: state.Broken,
		})
	}
	return all, nil
}

// SetShared checks a key with its provider and stores it, or says what is wrong.
func (k *Manager) SetShared(ctx context.Context, by, name, key string) (problem string) {
	v, known := k.Named(name)
	if !known || v.Server != nil {
		return "There is no such provider."
	}
	if v.configured() {
		return "That key is in the configuration. Change it there."
	}
	return k.connectKey(ctx, offer{Vendor: v, holder: installation, kind: Key, by: by}, tidy(key))
}

// tidy takes off what a paste brings along.
func tidy(value string) string { return strings.Trim(value, " \t\r\n\u00a0\u200b\"'“”`") }
