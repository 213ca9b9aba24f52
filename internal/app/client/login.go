package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"parley/internal/app/resource"
)

const loginPath = "/v1/login"

// CheckLogin fails unless the server is a Parley to which a command line can sign in. It needs no token.
func (c *Client) CheckLogin(ctx context.Context) error {
	type description struct{ Paths map[string]json.RawMessage }
	described, err := call[description](ctx, c, request{path: "/openapi.json"})
	if err != nil {
		return fmt.Errorf("no Parley answers at %s: %w", c.base, err)
	}
	if described.Paths[loginPath] == nil {
		return fmt.Errorf("the server at %s is too old for this; use PARLEY_URL and PARLEY_TOKEN", c.base)
	}
	return nil
}

// LogIn trades the console's code for a token.
func (c *Client) LogIn(ctx context.Context, with resource.LoginCode) (resource.Token, error) {
	return post[resource.Token](ctx, c, request{path: loginPath}, with)
}

// Login says whom the client acts as.
func (c *Client) Login(ctx context.Context) (resource.Login, error) {
	return call[resource.Login](ctx, c, request{path: loginPath})
}

// LogOut revokes the client's token. One that has ended already is no failure.
func (c *Client) LogOut(ctx context.Context) error {
	_, err := call[resource.Login](ctx, c, request{method: http.MethodDelete, path: loginPath})
	if IsUnauthorized(err) {
		return nil
	}
	return err
}

// IsUnauthorized reports whether the server did not know the token or the code.
func IsUnauthorized(err error) bool {
	p, answered := errors.AsType[*Problem](err)
	return answered && p.Status == http.StatusUnauthorized
}
