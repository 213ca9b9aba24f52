// Package login says who pays for a turn, and keeps people's own logins sealed.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/model"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/store/cluster"
)

// Kind is how a login pays.
type Kind string

// A plan is a subscription with the vendor.
const (
	Key  Kind = "key"
	Plan Kind = "plan"
	// These two are for a personal connection.
	Token Kind = "token"
	OAuth Kind = "oauth"
)

var kindNames = map[Kind]string{Key: "API key", Plan: "plan", Token: "token", OAuth: "sign-in"}

// Vendor is a model API or an MCP server that people can connect to.
type Vendor struct {
	// Settings has the shared key, if there is one.
	model.Settings
	// Name is what people type after !connect: that of the runtime which speaks to it.
	Name string
	// Plans lets people sign in with a plan. PlanURL then stands in for the vendor's address, unless it is empty.
	Plans   bool
	PlanURL string
	// ElectionModel is empty for the provider's cheapest.
	ElectionModel string
	// Server is nil for a model API.
	Server *connector.Server
}

// Options are what a Keeper needs.
type Options struct {
	Store     *store.Store
	Member    *cluster.Member
	Accounts  account.Registry
	Sealer    *secret.Sealer
	Vendors   *live.Value[[]Vendor]
	Transport http.RoundTripper
	Dialer    *connector.Dialer
	// ConsoleURL is where a sign-in leads back to.
	ConsoleURL string
	// SignIn runs a runtime's own sign-in, and returns its login.
	SignIn func(ctx context.Context, runtime string, ask func(runtime.SignInStep)) ([]byte, error)
	Log    *slog.Logger
}

// Manager holds the logins.
type Manager struct {
	Options

	mu sync.Mutex
	// held has a channel for each plan that is in use, which is closed when it no longer is.
	held    map[string]chan struct{}
	signIns map[string]*signIn
	running sync.WaitGroup
	// relays has a channel for each sign-in on another node that is being waited for, which is rung if that fails.
	relays sync.Map
}

// New returns a keeper that must be closed.
func New(o Options) *Manager {
	return &Manager{Options: o, held: map[string]chan struct{}{}, signIns: map[string]*signIn{}}
}

// Named finds a provider by its runtime's name or its own.
func (k *Manager) Named(name string) (Vendor, bool) {
	all := k.Vendors.Get()
	i := slices.IndexFunc(all, func(p Vendor) bool { return p.Name == name || string(p.Provider) == name })
	if i < 0 {
		return Vendor{}, false
	}
	return all[i], true
}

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

// Personal reports whether a person connected it.
func (p Payer) Personal() bool { return p.holder != "" }

// Missing is why nobody can pay, in words for the speaker.
type Missing struct {
	Say string
	// Connect is set when the speaker can mend it.
	Connect bool
}

func (m *Missing) Error() string { return m.Say }

// payerID also binds a sealed value to its row.
func payerID(holder chat.Identity, provider string, kind Kind) string {
	return fmt.Sprintf("%s/%s/%s", holder, provider, kind)
}

// For finds who pays for a message's turn. The error may be a *Missing.
func (k *Manager) For(ctx context.Context, q *store.Queries, a agent.Agent, m chat.Inbound) (Payer, error) {
	provider, _ := k.Named(string(a.Provider))
	if !a.PerPerson || m.Sender.ID == chat.Platform.ID {
		p := Payer{Vendor: provider, ID: payerID(installation, string(a.Provider), Key), Whose: "the shared API key", Kind: Key}
		var err error
		if p.APIKey, err = k.sharedKey(ctx, q, provider); err == nil && p.APIKey == "" {
			err = &Missing{Say: a.NoLogin}
		}
		p.Login = model.NewLogin(p.Settings)
		return p, err
	}

	rows, err := k.rows(ctx, q, m.Sender.ID.On(m.Thread.Surface))
	if err != nil {
		return Payer{}, err
	}
	find := func(kind Kind) int {
		return slices.IndexFunc(rows, func(r store.Login) bool { return r.Provider == string(a.Provider) && Kind(r.Kind) == kind })
	}
	// Neither runtime can hide a plan's credentials from its own tools, so nobody else may be able to direct those.
	i, plan := find(Key), find(Plan)
	// A plan is for its vendor's own program alone.
	provider.Plans = provider.Plans && a.Runtime == provider.Name
	switch {
	case plan >= 0 && provider.Plans && m.Direct:
		i = plan
	case i < 0 && plan >= 0 && provider.Plans:
		return Payer{}, &Missing{fmt.Sprintf("Your %s plan works only in a DM with %s. To ask here, connect an API key.", provider.Name, a.Handle), true}
	case i < 0:
		return Payer{}, &Missing{fmt.Sprintf("%s runs on each person's own login. Connect yours for %s, then send your message again.", a.Handle, provider.Name), true}
	}
	row := rows[i]
	p := Payer{Vendor: provider, Kind: Kind(row.Kind), holder: row.Identity}
	p.ID, p.Whose, p.APIKey = payerID(row.Identity, row.Provider, p.Kind), cmp.Or(m.Sender.Name, "the speaker")+"'s "+kindNames[p.Kind], ""
	opened, err := k.Sealer.Open(p.ID, row.Sealed)
	if err != nil {
		k.Log.Warn("cannot open a login", "login", p.ID, "err", err)
		return Payer{}, &Missing{fmt.Sprintf("Your %s login can no longer be read. Connect it again, then send your message again.", provider.Name), true}
	}
	if p.Kind == Key {
		p.APIKey = string(opened)
	}
	p.Login = model.NewLogin(p.Settings)
	return p, nil
}

// identities returns a chat identity, and then the others of its account.
func (k *Manager) identities(ctx context.Context, q *store.Queries, id chat.Identity) ([]chat.Identity, error) {
	a, err := k.Accounts.Of(ctx, q, id)
	return append([]chat.Identity{id}, slices.DeleteFunc(a.AllIdentities(), func(other chat.Identity) bool { return other == id })...), err
}

func (k *Manager) rows(ctx context.Context, q *store.Queries, id chat.Identity) (all []store.Login, _ error) {
	ids, err := k.identities(ctx, q, id)
	for _, id := range ids {
		rows, listErr := q.ListLogins(ctx, id)
		all, err = append(all, rows...), errors.Join(err, listErr)
	}
	return all, err
}

// Connection is one of a person's logins.
type Connection struct {
	Name, Kind string
	// Broken is set when the provider refused it the last time.
	Broken     bool
	Allowances []event.Allowance
}

// Connections lists a person's logins.
func (k *Manager) Connections(ctx context.Context, q *store.Queries, id chat.Identity) (all []Connection, _ error) {
	rows, err := k.rows(ctx, q, id)
	all, healthErr := k.health(ctx, q, rows)
	return all, errors.Join(err, healthErr)
}

// Everyones lists every person's logins.
func (k *Manager) Everyones(ctx context.Context, q *store.Queries) (map[chat.Identity][]Connection, error) {
	holders, err := q.LoginHolders(ctx)
	all := map[chat.Identity][]Connection{}
	for _, id := range slices.DeleteFunc(holders, func(id chat.Identity) bool { return id == installation }) {
		rows, listErr := q.ListLogins(ctx, id)
		logins, healthErr := k.health(ctx, q, rows)
		all[id], err = logins, errors.Join(err, listErr, healthErr)
	}
	return all, err
}

func (k *Manager) health(ctx context.Context, q *store.Queries, rows []store.Login) (all []Connection, _ error) {
	for _, row := range rows {
		id := payerID(row.Identity, row.Provider, Kind(row.Kind))
		state, err := q.GetPayer(ctx, id)
		if err != nil && !store.NotFound(err) {
			return nil, err
		}
		provider, known := k.Named(row.Provider)
		if !known {
			continue
		}
		_, unsealable := k.Sealer.Open(id, row.Sealed)
		all = append(all, Connection{provider.Name, kindNames[Kind(row.Kind)], state.Broken || unsealable != nil, state.Allowances.V})
	}
	return all, nil
}

// Disconnect erases a person's logins for a provider, and reports whether there were any.
func (k *Manager) Disconnect(ctx context.Context, tx *store.Tx, id chat.Identity, p Vendor) (erased bool, _ error) {
	ids, err := k.identities(ctx, tx.Queries, id)
	for _, id := range ids {
		n, deleteErr := tx.DeleteLogins(ctx, id, string(p.Provider))
		erased, err = erased || n > 0, errors.Join(err, deleteErr)
		for kind := range kindNames {
			err = errors.Join(err, tx.DeletePayer(ctx, payerID(id, string(p.Provider), kind)))
		}
	}
	if erased {
		err = errors.Join(err, tx.Audit(ctx, string(id), store.Disconnected, p.Name, ""))
	}
	return erased, err
}

func (k *Manager) save(ctx context.Context, o offer, value []byte) error {
	holder, p, kind := o.holder, o.Vendor, o.kind
	id := payerID(holder, string(p.Provider), kind)
	return k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return errors.Join(tx.Audit(ctx, cmp.Or(o.by, string(holder)), store.Connected, p.Name, kindNames[kind]), tx.DeletePayer(ctx, id), tx.SetLogin(ctx, store.SetLoginParams{
			Identity: holder, Provider: string(p.Provider), Kind: string(kind), Sealed: k.Sealer.Seal(id, value), CreatedAt: store.Now(),
		}))
	})
}
