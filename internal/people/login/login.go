// Package login says who pays for a turn, and keeps people's own logins sealed.
package login

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"parley/internal/gateway/connector"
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

// Options are what a Manager needs.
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
	// borrowed has a channel for each login that has been borrowed, which is closed when the login is given back.
	borrowed map[string]chan struct{}
	signIns  map[string]*signIn
	running  sync.WaitGroup
	// relays has a channel for each awaited sign-in on another node. The channel is notified if the sign-in fails.
	relays sync.Map
}

// New returns a Manager that must be closed.
func New(o Options) *Manager {
	return &Manager{Options: o, borrowed: map[string]chan struct{}{}, signIns: map[string]*signIn{}}
}
