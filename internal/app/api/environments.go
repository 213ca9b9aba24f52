package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
)

type environmentRequest struct {
	ID string `path:"id"`
}

func (s *Server) environmentRoutes(api huma.API) {
	op := operation("environments", "GET /v1/environments", "List environments, with their bases and last builds",
		ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (ops.Environments, error) {
		return s.ops.ListEnvironments(ctx, by)
	})

	op = operation("environment", "GET /v1/environments/{id}", "Get an environment, with its last build's log",
		ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *environmentRequest) (ops.Environment, error) {
		return s.ops.Environment(ctx, by, in.ID)
	})

	op = operation("rebuild-environment", "POST /v1/environments/{id}/rebuild",
		"Begin a build of an environment, unless one is running", ops.Administer)
	op.DefaultStatus = http.StatusAccepted
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *environmentRequest) (ops.Environment, error) {
		return s.ops.RebuildEnvironment(ctx, by, in.ID)
	})
}
