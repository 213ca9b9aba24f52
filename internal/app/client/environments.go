package client

import (
	"context"
	"net/http"
	"net/url"

	"parley/internal/app/resource"
)

func environmentPath(id string) string { return "/v1/environments/" + url.PathEscape(id) }

// Environments lists the environments.
func (c *Client) Environments(ctx context.Context) (resource.Environments, error) {
	return call[resource.Environments](ctx, c, request{path: "/v1/environments"})
}

// Environment gives one environment, with its last build's log.
func (c *Client) Environment(ctx context.Context, id string) (resource.Environment, error) {
	return call[resource.Environment](ctx, c, request{path: environmentPath(id)})
}

// RebuildEnvironment begins a build, and gives the environment as it is when the build begins.
func (c *Client) RebuildEnvironment(ctx context.Context, id string) (resource.Environment, error) {
	return call[resource.Environment](ctx, c, request{method: http.MethodPost, path: environmentPath(id) + "/rebuild"})
}
