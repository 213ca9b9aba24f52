package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
)

// User is the body that makes or changes an account.
type User struct {
	Role account.Role `json:"role,omitempty" doc:"A new account is a member unless this is given."`

	Link identities `json:"identities,omitempty" doc:"To be linked, such as slack:U0123ABCD or email:mia@example.com."`

	Unlink identities `json:"unlink,omitempty" doc:"Identities to take from it."`

	Was account.Role `json:"was,omitempty" doc:"Refuse unless it has this role. With none, refuse unless it is new."`
}

type identities = []chat.Identity

type (
	userRequest struct {
		Name string `path:"name"`
	}
	setUserRequest struct {
		Name string `path:"name"`
		Body User
	}
)

func (s *Server) userRoutes(api huma.API) {
	op := operation("users", "GET /v1/users", "List accounts", ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (ops.Users, error) {
		return s.ops.Users(ctx, by)
	})

	op = operation("set-user", "POST /v1/users/{name}", "Make or change an account", ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *setUserRequest) (ops.Users, error) {
		return s.ops.ChangeUser(ctx, by, ops.UserChange{
			Name: in.Name, Role: in.Body.Role, Link: in.Body.Link, Unlink: in.Body.Unlink, Was: in.Body.Was,
		})
	})

	op = operation("remove-user", "DELETE /v1/users/{name}", "Erase an account", ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *userRequest) (ops.Users, error) {
		return s.ops.RemoveUser(ctx, by, in.Name)
	})

	op = operation("invite", "POST /v1/users/{name}/invite", "Make a sign-in link", ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *userRequest) (ops.Invitation, error) {
		return s.ops.Invite(ctx, by, in.Name)
	})
}

func userPath(name string) string { return "/v1/users/" + url.PathEscape(name) }

// Users lists the accounts.
func (c *Client) Users(ctx context.Context) (ops.Users, error) {
	return call[ops.Users](ctx, c, request{path: "/v1/users"})
}

// SetUser makes or changes an account.
func (c *Client) SetUser(ctx context.Context, name string, u User) (ops.Users, error) {
	return post[ops.Users](ctx, c, request{path: userPath(name)}, u)
}

// RemoveUser erases an account.
func (c *Client) RemoveUser(ctx context.Context, name string) (ops.Users, error) {
	return call[ops.Users](ctx, c, request{method: http.MethodDelete, path: userPath(name)})
}

// Invite makes a sign-in link for an account.
func (c *Client) Invite(ctx context.Context, name string) (ops.Invitation, error) {
	return call[ops.Invitation](ctx, c, request{method: http.MethodPost, path: userPath(name) + "/invite"})
}
