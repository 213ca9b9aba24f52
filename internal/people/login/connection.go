package login

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/model"
	"parley/internal/lib/secret"
	"parley/internal/store"
)

// ConnectionTo makes a personal MCP server something that people can connect to.
func ConnectionTo(s connector.Server) Vendor {
	// A credential is for the place that it was made for, so it is not sent on when another server gets the name.
	place := sha256.Sum256(fmt.Appendf(nil, "%s %q", s.URL, s.Command[:min(len(s.Command), 1)]))
	provider := model.Provider(fmt.Sprintf("mcp:%s:%.4x", s.Name, place))
	return Vendor{Settings: model.Settings{Provider: provider}, Name: s.Name, Server: &s}
}

// kind is how a person connects to a server.
func (v Vendor) kind() Kind {
	if v.Server.Personal == connector.ByOAuth {
		return OAuth
	}
	return Token
}

// Access gives a person's way to a personal server. It has no Holder if they have not connected it.
func (k *Manager) Access(ctx context.Context, id chat.Identity, s connector.Server) (connector.Access, error) {
	v := ConnectionTo(s)
	rows, err := k.loginsOf(ctx, k.Store.Queries, id)
	if err != nil {
		return connector.Access{Server: s}, err
	}
	row, connected := findLogin(rows, v, v.kind())
	if !connected {
		return connector.Access{Server: s}, nil
	}
	p := Payer{Vendor: v, ID: payerID(row.Identity, row.Provider, v.kind()), Kind: v.kind(), holder: row.Identity}
	credential := func(ctx context.Context) (string, error) { return k.credential(ctx, p) }
	return connector.Access{Server: s, Person: p.ID, Since: row.CreatedAt.Time, Credential: credential}, nil
}

// credential reads the stored login each time, so that an erased login stops working at once.
func (k *Manager) credential(ctx context.Context, p Payer) (string, error) {
	login, release, err := k.Borrow(ctx, p)
	if store.NotFound(err) || errors.Is(err, secret.ErrUnsealable) {
		return "", connector.ErrRefused
	}
	if err != nil {
		return "", err
	}
	if p.Kind != OAuth {
		return string(login), release(nil)
	}
	token, refreshed, err := k.Dialer.Token(ctx, login)
	// The login is given back whether or not a token came of it.
	releaseErr := release(refreshed)
	return token, errors.Join(err, releaseErr)
}

// checkToken does not wait for a server that is slow to start, since a form must be answered within seconds.
func (k *Manager) checkToken(ctx context.Context, s connector.Server, token string) error {
	if s.URL == "" {
		return nil
	}
	credential := func(context.Context) (string, error) { return token, nil }
	_, err := k.Dialer.Check(ctx, connector.Access{Server: s, Credential: credential})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
