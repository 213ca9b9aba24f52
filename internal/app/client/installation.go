package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"parley/internal/app/resource"
)

// Agents lists the agents.
func (c *Client) Agents(ctx context.Context) (resource.Agents, error) {
	return call[resource.Agents](ctx, c, request{path: "/v1/agents"})
}

// Why explains a message.
func (c *Client) Why(ctx context.Context, message string) (resource.Explanations, error) {
	return call[resource.Explanations](ctx, c, request{path: "/v1/why?message=" + url.QueryEscape(message)})
}

// Spending lists the spend of the last days.
func (c *Client) Spending(ctx context.Context, days int) (resource.Spending, error) {
	return call[resource.Spending](ctx, c, request{path: "/v1/usage?days=" + strconv.Itoa(days)})
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) (resource.Tokens, error) {
	return call[resource.Tokens](ctx, c, request{path: "/v1/tokens"})
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, g resource.Grant) (resource.Token, error) {
	return post[resource.Token](ctx, c, request{path: "/v1/tokens"}, g)
}

// RevokeToken erases a token.
func (c *Client) RevokeToken(ctx context.Context, id string) (resource.Tokens, error) {
	return call[resource.Tokens](ctx, c, request{method: http.MethodDelete, path: "/v1/tokens/" + url.PathEscape(id)})
}
