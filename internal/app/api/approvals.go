package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/domain/event"
	"parley/internal/pipeline/ask"
)

type (
	approvalRequest struct {
		ID string `path:"id"`
	}
	decisionRequest struct {
		ID   string `path:"id"`
		Body ask.Decision
	}
	auditRequest struct {
		ops.AuditFilter
		After string `query:"after"`
		Limit int32  `query:"limit" default:"50" minimum:"1" maximum:"500"`
	}
)

func (s *Server) approvalRoutes(api huma.API) {
	op := operation("approvals", "GET /v1/approvals", "List the questions and approvals that are waiting", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (ops.Approvals, error) {
		return s.ops.Approvals(ctx, by)
	})

	op = operation("approval", "GET /v1/approvals/{id}", "Describe one, with its form", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *approvalRequest) (ops.ApprovalInFull, error) {
		return s.ops.Approval(ctx, by, in.ID)
	})

	op = operation("decide", "POST /v1/approvals/{id}",
		"Decide one; an approval also needs operate, and an operator's token", ops.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *decisionRequest) (event.Decided, error) {
		return s.ops.Decide(ctx, by, in.ID, in.Body)
	})

	op = operation("audit", "GET /v1/audit", "Read the audit log, newest first", ops.Administer)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *auditRequest) (ops.Audit, error) {
		return s.ops.Audit(ctx, by, in.AuditFilter, in.After, in.Limit)
	})
}
