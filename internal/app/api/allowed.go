package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

type disallowRequest struct {
	ID       chat.ConversationID `path:"id"`
	Approval string              `path:"ask"`
}

func (s *Server) allowedRoutes(api huma.API) {
	op := operation("allowed", "GET /v1/conversations/{id}/allowed", "List what is allowed for its thread", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *conversationRequest) (resource.Allowed, error) {
		return s.ops.Allowed(ctx, by, in.ID)
	})

	op = operation("disallow", "DELETE /v1/conversations/{id}/allowed/{ask}", "Revoke one of those", resource.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *disallowRequest) (resource.Disallowed, error) {
		return resource.Disallowed{ID: in.Approval}, s.ops.Disallow(ctx, by, in.ID, in.Approval)
	})
}
