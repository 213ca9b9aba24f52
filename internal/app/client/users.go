package client

import (
	"context"
	"net/http"
	"net/url"

	"parley/internal/app/resource"
)

func userPath(name string) string { return "/v1/users/" + url.PathEscape(name) }

// Users lists the accounts.
func (c *Client) Users(ctx context.Context) (resource.Users, error) {
	return call[resource.Users](ctx, c, request{path: "/v1/users"})
}

// SetUser makes or changes an account.
func (c *Client) SetUser(ctx context.Context, name string, u resource.User) (resource.Users, error) {
	return post[resource.Users](ctx, c, request{path: userPath(name)}, u)
}

// RemoveUser erases an account.
func (c *Client) RemoveUser(ctx context.Context, name string) (resource.Users, error) {
	return call[resource.Users](ctx, c, request{method: http.MethodDelete, path: userPath(name)})
}

// Invite makes a sign-in link for an account.
func (c *Client) Invite(ctx context.Context, name string) (resource.Invitation, error) {
	return call[resource.Invitation](ctx, c, request{method: http.MethodPost, path: userPath(name) + "/invite"})
}
