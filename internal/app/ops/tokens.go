package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parley/internal/people/account"
	"parley/internal/store"
)

// Grant is what a token may do.
type Grant struct {
	Name    string    `json:"name,omitempty" doc:"Shown as the sender, unless there is a user."`
	User    string    `json:"user,omitempty" doc:"The account that it acts as, within that account's role."`
	Scopes  []Scope   `json:"scopes,omitempty" enum:"read,write,operate,admin" doc:"Read and write, unless this is given."`
	Agents  []string  `json:"agents,omitempty" doc:"The only agents that it reaches, if this is given."`
	Expires time.Time `json:"expires,omitzero"`
}

// Token is an API token.
type Token struct {
	ID string `json:"id"`
	Grant
	Created time.Time `json:"created"`
	Secret  string    `json:"secret,omitempty" doc:"Given once, when it is made."`
}

// Tokens is the list of them.
type Tokens struct {
	Tokens []Token `json:"tokens" nullable:"false"`
}

func tokenOf(t store.Token) Token {
	return Token{ID: t.ID, Created: t.CreatedAt.UTC(), Grant: Grant{t.Name, t.Account, convert[Scope](t.Scopes.V), t.Agents.V, t.ExpiresAt.UTC()}}
}

// CreateToken is not for a token to call, since a revoked one would live on in those that it made.
func (s *Service) CreateToken(ctx context.Context, by Caller, g Grant) (made Token, err error) {
	if len(g.Scopes) == 0 {
		g.Scopes = []Scope{Read, Write}
	}
	holder, err := s.Inbox.Accounts.Named(ctx, s.Store.Queries, g.User)
	switch g.Name = cmp.Or(g.Name, "api"); {
	case by.token != "" || by.may(Administer) != nil:
		return made, refuse(Forbidden, "tokens are made on the server's machine, with `parley token create`")
	case err != nil:
		return made, err
	case holder.Name != g.User:
		return made, refuse(NotFound, "no account is named %q", g.User)
	case !account.ValidName(g.Name):
		return made, refuse(Invalid, `a name has up to 40 letters, digits, ".", "-" and "_"`)
	case !g.Expires.IsZero() && time.Until(g.Expires) <= 0:
		return made, refuse(Invalid, "it would have expired already")
	case len(g.Agents) > 0 && slices.Contains(g.Scopes, Administer):
		return made, refuse(Invalid, "the scope admin reaches beyond any agent, so give it no agents")
	}
	for _, scope := range g.Scopes {
		if g.User != "" && !holder.Role.AtLeast(needs[scope]) {
			return made, refuse(Invalid, "the scope %s needs the role %s, and %s is a %s", scope, needs[scope], holder.Name, holder.Role)
		}
	}
	var agents []string
	for _, name := range g.Agents {
		a, err := s.agent(by, name)
		if err != nil {
			return made, err
		}
		agents = append(agents, string(a.ID))
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		row, secret, err := tx.IssueToken(ctx, store.Token{
			Name: g.Name, Account: g.User, Scopes: store.AsJSON(convert[string](g.Scopes)), Agents: store.AsJSON(agents), ExpiresAt: store.At(g.Expires),
		})
		made = tokenOf(row)
		made.Secret = secret
		detail := fmt.Sprintf("token %s, as %q, with the scopes %v, for the agents %v", g.Name, g.User, g.Scopes, agents)
		return errors.Join(err, tx.Audit(ctx, by.audited(), store.Granted, row.ID, detail))
	})
	return made, err
}

// Tokens lists the tokens, oldest first.
func (s *Service) Tokens(ctx context.Context, by Caller) (Tokens, error) {
	if err := by.may(Administer); err != nil {
		return Tokens{}, err
	}
	rows, err := s.Store.ListTokens(ctx)
	all := Tokens{[]Token{}}
	for _, row := range rows {
		all.Tokens = append(all.Tokens, tokenOf(row))
	}
	return all, err
}

// RevokeToken erases a token. Its event streams get nothing further.
func (s *Service) RevokeToken(ctx context.Context, by Caller, id string) (Tokens, error) {
	all, err := s.Tokens(ctx, by)
	i := slices.IndexFunc(all.Tokens, func(t Token) bool { return t.ID == id })
	if err != nil || i < 0 {
		return Tokens{}, cmp.Or(err, refuse(NotFound, "no token has that id; `parley token list` has them"))
	}
	all.Tokens = slices.Delete(all.Tokens, i, i+1)
	return all, s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return errors.Join(tx.DeleteToken(ctx, id), tx.Audit(ctx, by.audited(), store.Revoked, id, "token"))
	})
}
