package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
)

type (
	userRequest struct {
		Name string `path:"name"`
	}
	setUserRequest struct {
		Name string `path:"name"`
		Body resource.User
	}
)

func (s *Server) userRoutes(api huma.API) {
	op := operation("users", "GET /v1/users", "List accounts", resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (resource.Users, error) {
		return s.ops.People.Users(ctx, by)
	})

	op = operation("set-user", "POST /v1/users/{name}", "Make or change an account", resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *setUserRequest) (resource.Users, error) {
		return s.ops.People.ChangeUser(ctx, by, ops.UserChange{
			Name: in.Name, Role: in.Body.Role, Link: in.Body.Link, Unlink: in.Body.Unlink, Was: in.Body.Was,
		})
	})

	op = operation("remove-user", "DELETE /v1/users/{name}", "Erase an account", resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *userRequest) (resource.Users, error) {
		return s.ops.People.RemoveUser(ctx, by, in.Name)
	})

	op = operation("invite", "POST /v1/users/{name}/invite", "Make a sign-in link", resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *userRequest) (resource.Invitation, error) {
		return s.ops.People.Invite(ctx, by, in.Name)
	})
}
