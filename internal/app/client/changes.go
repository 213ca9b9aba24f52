package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

// Diff gives a turn's changes as a patch, or with no turn all the conversation's. The caller closes it.
func (c *Client) Diff(
	ctx context.Context, id chat.ConversationID, turn chat.TurnID,
) (patch io.ReadCloser, incomplete bool, _ error) {
	path := conversationPath(id) + "/diff?turn=" + url.QueryEscape(string(turn))
	resp, err := c.send(ctx, request{path: path})
	if err != nil {
		return nil, false, err
	}
	return resp.Body, resp.Header.Get(resource.IncompleteHeader) == "true", nil
}

// Checkout gives the archive of a conversation's commits and uncommitted work. The caller closes it.
func (c *Client) Checkout(ctx context.Context, id chat.ConversationID) (io.ReadCloser, error) {
	patient := *c
	if transport, ok := c.http.Transport.(*http.Transport); ok {
		// The server packs a repository before it answers, and a large one takes minutes.
		transport = transport.Clone()
		transport.ResponseHeaderTimeout = 0
		patient.http = &http.Client{Transport: transport, CheckRedirect: c.http.CheckRedirect}
	}
	return patient.open(ctx, request{path: conversationPath(id) + "/checkout"})
}
