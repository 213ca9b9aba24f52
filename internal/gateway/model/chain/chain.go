// Package chain gets a cloud's credentials from its vendor's own SDK, and keeps them until they near their end.
package chain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/singleflight"
)

// ErrSignIn means that a chain has no credential that works, and that waiting will not help.
var ErrSignIn = errors.New("cannot sign in")

const (
	// margin is how long before its end a credential is replaced. Google's metadata server gives no new one sooner
	// than about four minutes before.
	margin = 2 * time.Minute
	// patience bounds one search through a chain.
	patience = 15 * time.Second
)

// Credential is a bearer token, or AWS's keys.
type Credential struct {
	Token string
	Keys  aws.Credentials
	// expires is zero for keys that last.
	expires time.Time
}

func (c Credential) goodFor(d time.Duration) bool {
	return c.expires.IsZero() || time.Until(c.expires) > d
}

// failure is what may be told of an SDK's error. Its text may not, since that can quote a credential.
type failure struct {
	// status is the token service's, if it answered.
	status      int
	unreachable bool
	// maybeEmpty is true if a chain with nothing in it, or with a broken file, fails in the same way.
	maybeEmpty bool
}

func (f failure) passes() bool {
	return f.unreachable || f.status == http.StatusTooManyRequests || f.status >= http.StatusInternalServerError
}

// Chain is one cloud's places for credentials. It reads none of them until it is asked.
type Chain struct {
	// cloud is the vendor's name, and advice says where it looks.
	cloud, advice string
	search        func(context.Context) (Credential, *failure)
	searches      singleflight.Group

	mu sync.Mutex
	// former may still be in a call that is under way.
	current, former Credential
	// usable is false before the first search, and after a provider has refused the current credential.
	usable bool
}

// Get returns a credential, and searches for a new one if it must.
func (c *Chain) Get(ctx context.Context) (Credential, error) {
	if held, ok := c.held(margin); ok {
		return held, nil
	}
	// The search is shared, so it must outlast a caller that gives up.
	search := c.searches.DoChan("", func() (any, error) { return c.renew() })
	select {
	case result := <-search:
		return result.Val.(Credential), result.Err
	case <-ctx.Done():
		return Credential{}, ctx.Err()
	}
}

func (c *Chain) held(life time.Duration) (Credential, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current, c.usable && c.current.goodFor(life)
}

func (c *Chain) renew() (Credential, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	found, failed := c.search(ctx)
	if failed != nil {
		held, ok := c.held(0)
		if ok {
			return held, nil
		}
		return Credential{}, c.explain(*failed, held != Credential{})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.former = c.current
	c.current = found
	c.usable = true
	return found, nil
}

// explain words a failure. One that an empty chain could have is an outage only once the chain has worked.
func (c *Chain) explain(f failure, hasWorked bool) error {
	switch {
	case f.passes() && (hasWorked || !f.maybeEmpty):
		return fmt.Errorf("%s's token service is down or out of reach", c.cloud)
	case f.status != 0:
		return fmt.Errorf("%w to %s: its token service answered %d; %s", ErrSignIn, c.cloud, f.status, c.advice)
	default:
		return fmt.Errorf("%w to %s: no credentials that work were found; %s", ErrSignIn, c.cloud, c.advice)
	}
}

// Expire makes the next Get search anew.
func (c *Chain) Expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.usable = false
}

// Secrets returns the parts of the credentials that a response could echo.
func (c *Chain) Secrets() (all []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, held := range []Credential{c.current, c.former} {
		all = append(all, held.Token, held.Keys.AccessKeyID, held.Keys.SecretAccessKey, held.Keys.SessionToken)
	}
	return all
}
