package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/model"
	"parley/internal/store"
)

// Payer is the login that pays for a turn.
type Payer struct {
	// Vendor has this login's key.
	Vendor
	// Login is how the gateway calls the model with that key.
	Login model.Login
	// ID is the same for as long as the same person pays in the same way. Whose says that in words.
	ID, Whose string
	Kind      Kind
	// holder is empty for the shared login.
	holder chat.Identity
}

// Personal reports whether a person connected the login.
func (p Payer) Personal() bool { return p.holder != "" }

// NoPayerError is why nobody can pay, in words for the speaker.
type NoPayerError struct {
	Say string
	// Connect is true when the speaker can put it right by connecting a login.
	Connect bool
}

func (m *NoPayerError) Error() string { return m.Say }

// payerID names a login. Sealing under it also binds the login's value to its row.
func payerID(holder chat.Identity, provider string, kind Kind) string {
	return fmt.Sprintf("%s/%s/%s", holder, provider, kind)
}

// PayerFor finds who pays for a message's turn. The error may be a *NoPayerError.
func (k *Manager) PayerFor(ctx context.Context, q *store.Queries, a agent.Agent, m chat.Inbound) (Payer, error) {
	payers, err := k.PayersFor(ctx, q, a, m)
	if err != nil {
		return Payer{}, err
	}
	return payers[0], nil
}

// PayersFor finds a login for each of an agent's providers that has one, in the agent's order. The first pays, and the
// rest are its fallbacks. They are all shared, or all the speaker's own. A plan has no fallbacks, and is none, since
// its calls do not pass the gateway. With no login at all, the error is the first provider's *NoPayerError.
func (k *Manager) PayersFor(ctx context.Context, q *store.Queries, a agent.Agent, m chat.Inbound) ([]Payer, error) {
	var payers []Payer
	var refusals []error
	for _, name := range a.Providers() {
		payer, err := k.payerAt(ctx, q, name, a, m, len(payers) > 0)
		switch _, missing := errors.AsType[*NoPayerError](err); {
		case missing:
			refusals = append(refusals, err)
		case err != nil:
			return nil, err
		case payer.Kind == Plan:
			return []Payer{payer}, nil
		default:
			payers = append(payers, payer)
		}
	}
	if len(payers) == 0 {
		return nil, refusals[0]
	}
	return payers, nil
}

func (k *Manager) payerAt(
	ctx context.Context, q *store.Queries, name model.Provider, a agent.Agent, m chat.Inbound, asFallback bool,
) (Payer, error) {
	vendor, known := k.Named(string(name))
	if !known || vendor.Server != nil {
		// A warm conversation keeps the agent's settings that it began with.
		const say = "The provider %s is no longer configured. Send !restart, and then your message again."
		return Payer{}, &NoPayerError{Say: fmt.Sprintf(say, name)}
	}
	if !a.PerPerson || m.Sender.ID == chat.Platform.ID || m.Sender.Bot {
		return k.sharedPayer(ctx, q, vendor, a)
	}
	// A plan is for its vendor's own program alone.
	vendor.Plans = vendor.Plans && a.Runtime == vendor.Name && !asFallback
	rows, err := k.loginsOf(ctx, q, m.Sender.ID.On(m.Thread.Surface))
	if err != nil {
		return Payer{}, err
	}
	row, err := chooseLogin(rows, vendor, a, m.Direct)
	if err != nil {
		return Payer{}, err
	}
	return k.personalPayer(vendor, row, m.Sender)
}

// Disconnected reports whether a speaker no longer has the personal login that was found for them.
func (k *Manager) Disconnected(ctx context.Context, q *store.Queries, speaker chat.Identity, p Payer) (bool, error) {
	rows, err := k.loginsOf(ctx, q, speaker)
	if err != nil {
		return false, err
	}
	isPayer := func(row store.Login) bool { return payerID(row.Identity, row.Provider, Kind(row.Kind)) == p.ID }
	return !slices.ContainsFunc(rows, isPayer), nil
}

// chooseLogin picks among a person's logins. A plan pays only in a DM: neither runtime can hide a plan's credentials
// from its own tools, so nobody else may be able to direct those tools.
func chooseLogin(rows []store.Login, vendor Vendor, a agent.Agent, direct bool) (store.Login, error) {
	plan, hasPlan := findLogin(rows, vendor, Plan)
	hasPlan = hasPlan && vendor.Plans
	if hasPlan && direct {
		return plan, nil
	}
	if key, hasKey := findLogin(rows, vendor, Key); hasKey {
		return key, nil
	}
	if hasPlan {
		const say = "Your %s plan works only in a DM with %s. To ask here, connect an API key."
		return store.Login{}, &NoPayerError{Say: fmt.Sprintf(say, vendor.Name, a.Handle), Connect: true}
	}
	const say = "%s runs on each person's own login. Connect yours for %s, then send your message again."
	return store.Login{}, &NoPayerError{Say: fmt.Sprintf(say, a.Handle, vendor.Name), Connect: true}
}

func findLogin(rows []store.Login, vendor Vendor, kind Kind) (store.Login, bool) {
	i := slices.IndexFunc(rows, func(r store.Login) bool {
		return r.Provider == vendor.storedAs() && Kind(r.Kind) == kind
	})
	if i < 0 {
		return store.Login{}, false
	}
	return rows[i], true
}

func (k *Manager) personalPayer(vendor Vendor, row store.Login, speaker chat.Person) (Payer, error) {
	kind := Kind(row.Kind)
	id := payerID(row.Identity, row.Provider, kind)
	opened, err := k.Sealer.Open(id, row.Sealed)
	if err != nil {
		k.Log.Warn("cannot open a login", "login", id, "err", err)
		const say = "Your %s login can no longer be read. Connect it again, then send your message again."
		return Payer{}, &NoPayerError{Say: fmt.Sprintf(say, vendor.Name), Connect: true}
	}
	var key string
	if kind == Key {
		key = string(opened)
	}
	vendor = vendor.withOwnKey(key)
	return Payer{
		Vendor: vendor,
		Login:  model.NewLogin(vendor.Settings),
		ID:     id,
		Whose:  cmp.Or(speaker.Name, "the speaker") + "'s " + kindNames[kind] + vendor.suffix(),
		Kind:   kind,
		holder: row.Identity,
	}, nil
}
