package surface

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	// tokenFor is less than a forge's token lasts.
	tokenFor = 40 * time.Minute
	// revokeFor bounds the wait for a forge that is down. A token that cannot be revoked ends within the hour.
	revokeFor = 5 * time.Second
)

// Tokens are the forges' tokens that have been issued for one sandbox. The zero value has none.
type Tokens struct {
	byURL Cache[string, string]

	mu     sync.Mutex
	issued []issuedToken
}

type issuedToken struct {
	forge Forge
	value string
}

// Get gives a token for a repository. The token is empty if the app is not installed there, since a public repository
// needs none.
func (t *Tokens) Get(ctx context.Context, forge Forge, url string, write bool) (string, error) {
	token, err := t.byURL.Get(url, tokenFor, func() (string, error) {
		token, err := forge.IssueToken(ctx, url, write)
		if err != nil {
			return "", err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.issued = append(t.issued, issuedToken{forge: forge, value: token})
		return token, nil
	})
	if err != nil && Classify(err).Fault == Gone {
		return "", nil
	}
	return token, err
}

// Revoke ends the tokens, once their sandbox has stopped.
func (t *Tokens) Revoke(log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), revokeFor)
	defer cancel()
	t.mu.Lock()
	issued := slices.Clone(t.issued)
	t.mu.Unlock()
	for _, token := range issued {
		if err := token.forge.Revoke(ctx, token.value); err != nil && Classify(err).Fault != Unauthorized {
			log.Warn("cannot revoke a repository's token", "err", err)
		}
	}
}

// WorkflowToken gives a token that can change workflow files, for one push. The token is empty where the forge's usual
// one can.
func WorkflowToken(
	ctx context.Context, forge Forge, url string, log *slog.Logger,
) (token string, revoke func(), err error) {
	issuer, ok := forge.(WorkflowTokens)
	if !ok {
		return "", func() {}, nil
	}
	token, err = issuer.IssueWorkflowToken(ctx, url)
	if err != nil {
		return "", nil, err
	}
	single := Tokens{issued: []issuedToken{{forge: forge, value: token}}}
	return token, func() { single.Revoke(log) }, nil
}
