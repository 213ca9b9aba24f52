package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
)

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
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *whyRequest) (resource.Explanations, error) {
		all, err := s.ops.Why(ctx, by, in.Message)
		return resource.Explanations{Explanations: all}, err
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
