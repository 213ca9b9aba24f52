package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
)

// Explanations says what each agent did about a message.
type Explanations struct {
	Explanations []ops.Explanation `json:"explanations" nullable:"false"`
}

type (
	whyRequest struct {
		Message string `query:"message" required:"true" doc:"A link or an id."`
	}
	usageRequest struct {
		Days int `query:"days" default:"7" minimum:"1" maximum:"366" doc:"Today is the first."`
	}
	grantRequest struct{ Body ops.Grant }
	tokenRequest struct {
		ID string `path:"id"`
	}
)

func (s *Server) installationRoutes(api huma.API) {
	op := operation("agents", "GET /v1/agents", "List agents")
	route(s, api, op, func(_ context.Context, by ops.Caller, _ *struct{}) (ops.Agents, error) {
		return s.ops.ListAgents(by), nil
	})

	op = operation("why", "GET /v1/why", "Say why a message was answered or left alone", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *whyRequest) (Explanations, error) {
		all, err := s.ops.Why(ctx, by, in.Message)
		return Explanations{all}, err
	})

	op = operation("usage", "GET /v1/usage",
		"List spend by day, agent and person: the caller's own, or with operate everyone's", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *usageRequest) (ops.Spending, error) {
		return s.ops.Spending(ctx, by, in.Days)
	})

	op = operation("tokens", "GET /v1/tokens", "List tokens", ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (ops.Tokens, error) {
		return s.ops.Tokens(ctx, by)
	})

	op = operation("create-token", "POST /v1/tokens", "Make a token, on the server's socket only", ops.Administer)
	op.DefaultStatus = http.StatusCreated
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *grantRequest) (ops.Token, error) {
		return s.ops.CreateToken(ctx, by, in.Body)
	})

	op = operation("revoke-token", "DELETE /v1/tokens/{id}", "Revoke a token", ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *tokenRequest) (ops.Tokens, error) {
		return s.ops.RevokeToken(ctx, by, in.ID)
	})
}

// Agents lists the agents.
func (c *Client) Agents(ctx context.Context) (ops.Agents, error) {
	return call[ops.Agents](ctx, c, request{path: "/v1/agents"})
}

// Why explains a message.
func (c *Client) Why(ctx context.Context, message string) (Explanations, error) {
	return call[Explanations](ctx, c, request{path: "/v1/why?message=" + url.QueryEscape(message)})
}

// Spending lists the spend of the last days.
func (c *Client) Spending(ctx context.Context, days int) (ops.Spending, error) {
	return call[ops.Spending](ctx, c, request{path: "/v1/usage?days=" + strconv.Itoa(days)})
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) (ops.Tokens, error) {
	return call[ops.Tokens](ctx, c, request{path: "/v1/tokens"})
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, g ops.Grant) (ops.Token, error) {
	return post[ops.Token](ctx, c, request{path: "/v1/tokens"}, g)
}

// RevokeToken erases a token.
func (c *Client) RevokeToken(ctx context.Context, id string) (ops.Tokens, error) {
	return call[ops.Tokens](ctx, c, request{method: http.MethodDelete, path: "/v1/tokens/" + url.PathEscape(id)})
}
