package surface

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Credentials gets and keeps a token by OAuth's client credentials.
type Credentials struct {
	URL, ID, Secret, Scope string
	tokens                 Cache[struct{}, string]
}

// Bearer returns an Authorization header. It is renewed well within the hour that the shortest token lasts.
func (c *Credentials) Bearer(ctx context.Context, env Env) (string, error) {
	return c.tokens.Get(struct{}{}, 45*time.Minute, func() (string, error) { return c.signIn(ctx, env) })
}

func (c *Credentials) signIn(ctx context.Context, env Env) (string, error) {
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
		return "", err
	}
	return "Bearer " + r.Get("access_token").Str, nil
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
		c.tokens.Forget(struct{}{})
	}
	return r, err
}
