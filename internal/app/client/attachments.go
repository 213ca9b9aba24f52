package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// Upload gives the server a file that a message is about to name.
func (c *Client) Upload(ctx context.Context, name string, content []byte) (resource.Attachment, error) {
	r := request{method: http.MethodPost, path: "/v1/files?name=" + url.QueryEscape(name), body: content, isFile: true}
	return call[resource.Attachment](ctx, c, r)
}

// Attachment reads the whole of a file that an agent attached.
func (c *Client) Attachment(ctx context.Context, id chat.ConversationID, f event.Attached) ([]byte, error) {
	body, err := c.open(ctx, request{path: conversationPath(id) + "/files/" + url.PathEscape(f.ID)})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, resource.MaxFileSize+1))
	if err == nil && int64(len(content)) != f.Size {
		err = fmt.Errorf("%d bytes came, and it has %d", len(content), f.Size)
	}
	return content, err
}
