package surface

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Credentials gets and keeps a token by OAuth's client credentials.
type Credentials struct {
	URL, ID, Secret, Scope string
	tokens                 Cache[struct{}, token]
}

// token is an Authorization header, with the time at which it is to be replaced.
type token struct {
	bearer  string
	renewAt time.Time
}

const (
	// The lives of a token whose service does not say, and of the longest one that is kept.
	usualTokenLife = time.Hour
	maxTokenLife   = 30 * 24 * time.Hour
)

// Bearer returns an Authorization header. A token is used for three quarters of its life.
func (c *Credentials) Bearer(ctx context.Context, env Env) (string, error) {
	signIn := func() (token, error) { return c.signIn(ctx, env) }
	t, err := c.tokens.Get(struct{}{}, maxTokenLife, signIn)
	if err == nil && time.Now().After(t.renewAt) {
		c.Forget()
		t, err = c.tokens.Get(struct{}{}, maxTokenLife, signIn)
	}
	return t.bearer, err
}

// Forget is for a token that the service has refused.
func (c *Credentials) Forget() { c.tokens.Forget(struct{}{}) }

func (c *Credentials) signIn(ctx context.Context, env Env) (token, error) {
	form := url.Values{
		"grant_type":    {"client_credentials"},
		"client_id":     {c.ID},
		"client_secret": {c.Secret},
		"scope":         {c.Scope},
	}
	r, err := env.Do(ctx, Call{
		Name: "sign in", Method: http.MethodPost, URL: c.URL,
		Body: []byte(form.Encode()), Type: "application/x-www-form-urlencoded",
	})
	if err != nil {
		if failed := Classify(err); !failed.Temporary() {
			failed.Fault = Unauthorized
			failed.Err = fmt.Errorf("%w; check the app's id and secret", failed.Err)
		}
		return token{}, err
	}
	life := cmp.Or(time.Duration(r.Get("expires_in").Int())*time.Second, usualTokenLife)
	return token{bearer: "Bearer " + r.Get("access_token").Str, renewAt: time.Now().Add(life / 4 * 3)}, nil
}

// Do makes a call with the token. A token that the service refuses is not used again.
func (c *Credentials) Do(ctx context.Context, env Env, call Call) (Reply, error) {
	bearer, err := c.Bearer(ctx, env)
	if err != nil {
		return Reply{}, err
	}
	call.Authorization = bearer
	r, err := env.Do(ctx, call)
	if r.Status == http.StatusUnauthorized {
		c.Forget()
	}
	return r, err
}

// Download is Do for a file.
func (c *Credentials) Download(ctx context.Context, env Env, address string, to io.Writer) error {
	bearer, err := c.Bearer(ctx, env)
	if err != nil {
		return err
	}
	err = env.Download(ctx, address, bearer, to)
	if err != nil && Classify(err).Fault == Unauthorized {
		c.Forget()
	}
	return err
}
