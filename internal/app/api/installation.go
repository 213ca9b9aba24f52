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
	grantRequest struct{ Body resource.Grant }
	tokenRequest struct {
		ID string `path:"id"`
	}
)

func (s *Server) installationRoutes(api huma.API) {
	op := operation("agents", "GET /v1/agents", "List agents")
	route(s, api, op, func(_ context.Context, by ops.Caller, _ *struct{}) (resource.Agents, error) {
		return s.ops.ListAgents(by), nil
	})

	op = operation("why", "GET /v1/why", "Say why a message was answered or left alone", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *whyRequest) (resource.Explanations, error) {
		all, err := s.ops.Explainer.Why(ctx, by, in.Message)
		return resource.Explanations{Explanations: all}, err
	})

	op = operation("usage", "GET /v1/usage",
		"List spend by day, agent and person: the caller's own, or with operate everyone's", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *usageRequest) (resource.Spending, error) {
		return s.ops.Spending(ctx, by, in.Days)
	})

	op = operation("tokens", "GET /v1/tokens", "List tokens", resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (resource.Tokens, error) {
		return s.ops.People.Tokens(ctx, by)
	})

	op = operation("create-token", "POST /v1/tokens", "Make a token, on the server's socket only", resource.Administer)
	op.DefaultStatus = http.StatusCreated
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *grantRequest) (resource.Token, error) {
		return s.ops.People.CreateToken(ctx, by, in.Body)
	})

	op = operation("revoke-token", "DELETE /v1/tokens/{id}", "Revoke a token", resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *tokenRequest) (resource.Tokens, error) {
		return s.ops.People.RevokeToken(ctx, by, in.ID)
	})
}
