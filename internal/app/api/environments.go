package api

import (
	"context"
	"net/http"
	"net/url"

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

func environmentPath(id string) string { return "/v1/environments/" + url.PathEscape(id) }

// Environments lists the environments.
func (c *Client) Environments(ctx context.Context) (ops.Environments, error) {
	return call[ops.Environments](ctx, c, request{path: "/v1/environments"})
}

// Environment gives one environment, with its last build's log.
func (c *Client) Environment(ctx context.Context, id string) (ops.Environment, error) {
	return call[ops.Environment](ctx, c, request{path: environmentPath(id)})
}

// RebuildEnvironment begins a build, and gives the environment as it is when the build begins.
func (c *Client) RebuildEnvironment(ctx context.Context, id string) (ops.Environment, error) {
	return call[ops.Environment](ctx, c, request{method: http.MethodPost, path: environmentPath(id) + "/rebuild"})
}
