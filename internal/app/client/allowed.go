package client

import (
	"context"
	"net/http"
	"net/url"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

// Allowed lists what is allowed for a conversation's thread.
func (c *Client) Allowed(ctx context.Context, id chat.ConversationID) (resource.Allowed, error) {
	return call[resource.Allowed](ctx, c, request{path: conversationPath(id) + "/allowed"})
}

// Disallow revokes one of those.
func (c *Client) Disallow(ctx context.Context, id chat.ConversationID, approval string) error {
	path := conversationPath(id) + "/allowed/" + url.PathEscape(approval)
	_, err := call[resource.Disallowed](ctx, c, request{method: http.MethodDelete, path: path})
	return err
}
