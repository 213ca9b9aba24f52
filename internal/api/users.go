package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/account"
	"parley/internal/chat"
	"parley/internal/ops"
)

// User is the body that makes or changes an account.
type User struct {
	Role       account.Role    `json:"role,omitempty" doc:"A new account is a member unless this is given."`
	Identities []chat.Identity `json:"identities,omitempty" doc:"To be linked, such as slack:U0123ABCD."`
}

type (
	userRequest struct {
		Name string `path:"name"`
	}
	setUserRequest struct {
		Name string `path:"name"`
		Body User
	}
)

func (s *server) userRoutes(api huma.API) {
	route(s, api, huma.Operation{OperationID: "users", Method: http.MethodGet, Path: "/v1/users", Summary: "List accounts"},
		func(ctx context.Context, _ *struct{}) (ops.Users, error) { return s.ops.Users(ctx) })
	route(s, api, huma.Operation{OperationID: "set-user", Method: http.MethodPost, Path: "/v1/users/{name}", Summary: "Make or change an account"},
		func(ctx context.Context, in *setUserRequest) (ops.Users, error) {
			return s.ops.SetUser(ctx, account.Account{Name: in.Name, Role: in.Body.Role, Identities: in.Body.Identities})
		})
	route(s, api, huma.Operation{OperationID: "remove-user", Method: http.MethodDelete, Path: "/v1/users/{name}", Summary: "Erase an account"},
		func(ctx context.Context, in *userRequest) (ops.Users, error) { return s.ops.RemoveUser(ctx, in.Name) })
	route(s, api, huma.Operation{OperationID: "invite", Method: http.MethodPost, Path: "/v1/users/{name}/invite", Summary: "Make a sign-in link"},
		func(ctx context.Context, in *userRequest) (ops.Invitation, error) { return s.ops.Invite(ctx, in.Name) })
}

func userPath(name string) string { return "/v1/users/" + url.PathEscape(name) }

// Users lists the accounts.
func (c *Client) Users(ctx context.Context) (ops.Users, error) {
	return call[ops.Users](ctx, c, request{path: "/v1/users"})
}

// SetUser makes or changes one.
func (c *Client) SetUser(ctx context.Context, name string, u User) (ops.Users, error) {
	return post[ops.Users](ctx, c, userPath(name), u)
}

// RemoveUser erases one.
func (c *Client) RemoveUser(ctx context.Context, name string) (ops.Users, error) {
	return call[ops.Users](ctx, c, request{method: http.MethodDelete, path: userPath(name)})
}

// Invite makes a sign-in link for one.
func (c *Client) Invite(ctx context.Context, name string) (ops.Invitation, error) {
	return call[ops.Invitation](ctx, c, request{method: http.MethodPost, path: userPath(name) + "/invite"})
}
