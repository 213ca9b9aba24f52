package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

type (
	approvalRequest struct {
		ID string `path:"id"`
	}
	decisionRequest struct {
		ID   string `path:"id"`
		Body chat.Decision
	}
	auditRequest struct {
		resource.AuditFilter
		After string `query:"after"`
		Limit int32  `query:"limit" default:"50" minimum:"1" maximum:"500"`
	}
)

func (s *Server) approvalRoutes(api huma.API) {
	op := operation("approvals", "GET /v1/approvals", "List the questions and approvals that are waiting", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (resource.Approvals, error) {
		return s.ops.Approvals(ctx, by)
	})

	op = operation("approval", "GET /v1/approvals/{id}", "Describe one, with its form", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *approvalRequest) (resource.ApprovalInFull, error) {
		return s.ops.Approval(ctx, by, in.ID)
	})

	op = operation("decide", "POST /v1/approvals/{id}",
		"Decide one; an approval also needs operate, and an operator's token", resource.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *decisionRequest) (event.Decided, error) {
		return s.ops.Decide(ctx, by, in.ID, in.Body)
	})

	op = operation("audit", "GET /v1/audit", "Read the audit log, newest first", resource.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *auditRequest) (resource.Audit, error) {
		return s.ops.Audit(ctx, by, in.AuditFilter, in.After, in.Limit)
	})
}
