package login

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"parley/internal/gateway/connector"
	"parley/internal/gateway/model"
)

// Vendor is a model API or an MCP server that people can connect to.
type Vendor struct {
	// Settings has the shared key, if there is one.
	model.Settings
	// Name is what people type after !connect: the name of the vendor's runtime, of the provider, or of the server.
	Name string
	// Keyless is true if a shared call needs no key.
	Keyless bool
	// Plans lets people sign in with a plan. PlanURL, if set, then stands in for the vendor's address.
	Plans   bool
	PlanURL string
	// ElectionModel is empty for the provider's cheapest.
	ElectionModel string
	// Server is nil for a model API.
	Server *connector.Server
}

// Named finds a provider by its runtime's name or its own.
func (k *Manager) Named(name string) (Vendor, bool) {
	return k.find(func(v Vendor) bool { return v.Name == name || string(v.Provider) == name })
}

func (k *Manager) find(match func(Vendor) bool) (Vendor, bool) {
	all := k.Vendors.Get()
	i := slices.IndexFunc(all, match)
	if i < 0 {
		return Vendor{}, false
	}
	return all[i], true
}

// ownerNamed reports whether the vendor is a provider that the owner has added and named.
func (v Vendor) ownerNamed() bool {
	return v.Server == nil && v.Provider != model.Anthropic && v.Provider != model.OpenAI
}

// storedAs is the provider in a stored login's row. A key is for the place that it was given for, so it is not sent on
// when the owner gives the name to another place.
func (v Vendor) storedAs() string {
	if !v.ownerNamed() {
		return string(v.Provider)
	}
	place := sha256.Sum256(fmt.Appendf(nil, "%s %s", v.Kind, v.BaseURL))
	return fmt.Sprintf("%s:%.8x", v.Provider, place)
}

// suffix tells a login from the same person's logins with other providers.
func (v Vendor) suffix() string {
	if !v.ownerNamed() {
		return ""
	}
	return " for " + v.Name
}

// TakesKeys reports whether anyone can connect to the vendor. Vertex has no API keys for these models.
func (v Vendor) TakesKeys() bool { return v.Kind != model.KindVertex }

// withOwnKey puts a person's key in place of all that the owner signs in with. A header may be a credential too.
func (v Vendor) withOwnKey(key string) Vendor {
	if v.Bearer == "" {
		v.APIKey = key
	} else {
		v.Bearer = key
	}
	v.Headers = nil
	return v
}
