package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

func conversationPath(id chat.ConversationID) string {
	return "/v1/conversations/" + url.PathEscape(string(id))
}

// Start begins a conversation. A repeat with the same key adds nothing.
func (c *Client) Start(ctx context.Context, key string, body resource.Start) (resource.Receipt, error) {
	return post[resource.Receipt](ctx, c, request{path: "/v1/conversations", key: key}, body)
}

// Send continues a conversation.
func (c *Client) Send(
	ctx context.Context, id chat.ConversationID, key string, body resource.Message,
) (resource.Receipt, error) {
	return post[resource.Receipt](ctx, c, request{path: conversationPath(id) + "/messages", key: key}, body)
}

// Stop ends a conversation's running turn.
func (c *Client) Stop(ctx context.Context, id chat.ConversationID) (resource.Stopped, error) {
	return call[resource.Stopped](ctx, c, request{method: http.MethodPost, path: conversationPath(id) + "/stop"})
}

// Threads lists a page of the conversations started in the last days.
func (c *Client) Threads(
	ctx context.Context, filter resource.Filter, days, limit int, after string,
) (resource.Page, error) {
	query := filter.Values()
	query.Set("days", strconv.Itoa(days))
	query.Set("limit", strconv.Itoa(limit))
	query.Set("after", after)
	return call[resource.Page](ctx, c, request{path: "/v1/conversations?" + query.Encode()})
}

// Conversation describes a conversation.
func (c *Client) Conversation(ctx context.Context, id chat.ConversationID) (resource.Conversation, error) {
	return call[resource.Conversation](ctx, c, request{path: conversationPath(id)})
}

// Transcript reads all of a conversation's turns, page by page.
func (c *Client) Transcript(ctx context.Context, id chat.ConversationID) (resource.Transcript, error) {
	all := resource.Transcript{Turns: []resource.Turn{}}
	var after int64
	for {
		path := conversationPath(id) + "/transcript?after=" + strconv.FormatInt(after, 10)
		page, err := call[resource.Transcript](ctx, c, request{path: path})
		if err != nil {
			return all, err
		}
		all.Turns = append(all.Turns, page.Turns...)
		if page.Next == 0 {
			return all, nil
		}
		after = page.Next
	}
}

// SetBudget changes a conversation's cap.
func (c *Client) SetBudget(ctx context.Context, id chat.ConversationID, dollars float64) (resource.Budget, error) {
	return post[resource.Budget](ctx, c, request{path: conversationPath(id) + "/budget"}, resource.Cap{Cap: dollars})
}

// Forget erases a conversation.
func (c *Client) Forget(ctx context.Context, id chat.ConversationID) (resource.Forgotten, error) {
	return call[resource.Forgotten](ctx, c, request{method: http.MethodDelete, path: conversationPath(id)})
}
