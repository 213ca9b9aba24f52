package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
)

type environmentRequest struct {
	ID string `path:"id"`
}

func (s *Server) environmentRoutes(api huma.API) {
	op := operation("environments", "GET /v1/environments", "List environments, with their bases and last builds",
		resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (resource.Environments, error) {
		return s.ops.Environments.List(ctx, by)
	})

	op = operation("environment", "GET /v1/environments/{id}", "Get an environment, with its last build's log",
		resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *environmentRequest) (resource.Environment, error) {
		return s.ops.Environments.Get(ctx, by, in.ID)
	})

	op = operation("rebuild-environment", "POST /v1/environments/{id}/rebuild",
		"Begin a build of an environment, unless one is running", resource.Administer)
	op.DefaultStatus = http.StatusAccepted
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *environmentRequest) (resource.Environment, error) {
		return s.ops.Environments.Rebuild(ctx, by, in.ID)
	})
}
