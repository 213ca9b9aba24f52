package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"parley/internal/app/resource"
	"parley/internal/people/account"
	"parley/internal/store"
)

func tokenOf(t store.Token) resource.Token {
	grant := resource.Grant{
		Name:    t.Name,
		User:    t.Account,
		Scopes:  convert[resource.Scope](t.Scopes.V),
		Agents:  t.Agents.V,
		Expires: t.ExpiresAt.UTC(),
	}
	return resource.Token{ID: t.ID, Grant: grant, Created: t.CreatedAt.UTC()}
}

// CreateToken makes a token. A token cannot call it, since a revoked token would live on in those that it made.
func (s *People) CreateToken(ctx context.Context, by Caller, g resource.Grant) (resource.Token, error) {
	if by.token != "" || !by.Can(resource.Administer) {
		return resource.Token{}, refuse(Forbidden, "tokens are made on the server's machine, with `parley token create`")
	}
	g.Name = cmp.Or(g.Name, "api")
	if len(g.Scopes) == 0 {
		g.Scopes = []resource.Scope{resource.Read, resource.Write}
	}
	if err := s.checkGrant(ctx, g); err != nil {
		return resource.Token{}, err
	}
	var agents []string
	for _, name := range g.Agents {
		a, err := agentNamed(s.Agents.Get(), by, name)
		if err != nil {
			return resource.Token{}, err
		}
		agents = append(agents, string(a.ID))
	}
	g.Agents = agents
	var made resource.Token
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		made, err = issueToken(ctx, tx, by, g)
		return err
	})
	return made, err
}

func issueToken(ctx context.Context, tx *store.Tx, by Caller, g resource.Grant) (resource.Token, error) {
	row, secret, err := tx.IssueToken(ctx, store.Token{
		Name:      g.Name,
		Account:   g.User,
		Scopes:    store.AsJSON(convert[string](g.Scopes)),
		Agents:    store.AsJSON(g.Agents),
		ExpiresAt: store.At(g.Expires),
	})
	if err != nil {
		return resource.Token{}, err
	}
	made := tokenOf(row)
	made.Secret = secret
	reach := "every agent"
	if len(g.Agents) > 0 {
		reach = "the agents " + store.Listed(g.Agents)
	}
	detail := fmt.Sprintf("token %s, as %q, with the scopes %s, for %s", g.Name, g.User, store.Listed(g.Scopes), reach)
	return made, tx.Audit(ctx, by.audited(), store.Granted, row.ID, detail)
}

func (s *People) checkGrant(ctx context.Context, g resource.Grant) error {
	holder, err := s.Accounts.Named(ctx, s.Store.Queries, g.User)
	if err != nil {
		return err
	}
	switch {
	case holder.Name != g.User:
		return refuse(NotFound, "no account is named %q", g.User)
	case !account.ValidName(g.Name):
		return refuse(Invalid, `a name has up to 40 letters, digits, ".", "-" and "_"`)
	case !g.Expires.IsZero() && time.Until(g.Expires) <= 0:
		return refuse(Invalid, "it would have expired already")
	case len(g.Agents) > 0 && slices.Contains(g.Scopes, resource.Administer):
		return refuse(Invalid, "the scope admin reaches beyond any agent, so give it no agents")
	}
	for _, scope := range g.Scopes {
		if g.User != "" && !holder.Role.AtLeast(needs[scope]) {
			return refuse(Invalid, "the scope %s needs the role %s, and %s is a %s",
				scope, needs[scope], holder.Name, holder.Role)
		}
	}
	return nil
}

// Tokens lists the tokens, oldest first.
func (s *People) Tokens(ctx context.Context, by Caller) (resource.Tokens, error) {
	if err := by.may(resource.Administer); err != nil {
		return resource.Tokens{}, err
	}
	rows, err := s.Store.ListTokens(ctx)
	all := resource.Tokens{Tokens: []resource.Token{}}
	for _, row := range rows {
		all.Tokens = append(all.Tokens, tokenOf(row))
	}
	return all, err
}

// RevokeToken erases a token. Its event streams get nothing further.
func (s *People) RevokeToken(ctx context.Context, by Caller, id string) (resource.Tokens, error) {
	all, err := s.Tokens(ctx, by)
	if err != nil {
		return resource.Tokens{}, err
	}
	i := slices.IndexFunc(all.Tokens, func(t resource.Token) bool { return t.ID == id })
	if i < 0 {
		return resource.Tokens{}, refuse(NotFound, "no token has that id; `parley token list` has them")
	}
	all.Tokens = slices.Delete(all.Tokens, i, i+1)
	return all, s.revokeToken(ctx, by, id)
}

func (s *People) revokeToken(ctx context.Context, by Caller, id string) error {
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.DeleteToken(ctx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, by.audited(), store.Revoked, id, "token")
	})
}
