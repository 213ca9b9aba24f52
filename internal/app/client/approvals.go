package client

import (
	"context"
	"net/url"
	"strconv"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// Approvals lists what is waiting.
func (c *Client) Approvals(ctx context.Context) (resource.Approvals, error) {
	return call[resource.Approvals](ctx, c, request{path: "/v1/approvals"})
}

// Approval describes a question or an approval.
func (c *Client) Approval(ctx context.Context, id string) (resource.ApprovalInFull, error) {
	return call[resource.ApprovalInFull](ctx, c, request{path: "/v1/approvals/" + url.PathEscape(id)})
}

// Decide decides a question or an approval.
func (c *Client) Decide(ctx context.Context, id string, d chat.Decision) (event.Decided, error) {
	return post[event.Decided](ctx, c, request{path: "/v1/approvals/" + url.PathEscape(id)}, d)
}

// Audit reads a page of the audit log.
func (c *Client) Audit(ctx context.Context, f resource.AuditFilter, after string, limit int) (resource.Audit, error) {
	query := url.Values{
		"action": {f.Action}, "actor": {f.Actor}, "text": {f.Text}, "after": {after}, "limit": {strconv.Itoa(limit)},
	}
	return call[resource.Audit](ctx, c, request{path: "/v1/audit?" + query.Encode()})
}
