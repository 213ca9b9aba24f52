package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/usage"
)

// Start is the body that begins a conversation.
type Start struct {
	Agent string `json:"agent"`
	Text  string `json:"text"`
}

// Message is the body that continues one.
type Message struct {
	Text  string `json:"text"`
	Agent string `json:"agent,omitempty" doc:"If given, the conversation must be with this agent."`
}

// Cap is the body that changes its budget.
type Cap struct {
	Cap float64 `json:"cap" minimum:"0" maximum:"1000000000" doc:"In US dollars. 0 returns to the agent's budget.session."`
}

type (
	aboutRequest struct {
		ID chat.ConversationID `path:"id"`
	}
	startRequest struct {
		Key  string `header:"Idempotency-Key" maxLength:"255"`
		Body Start
	}
	sendRequest struct {
		ID   chat.ConversationID `path:"id"`
		Key  string              `header:"Idempotency-Key"`
		Body Message
	}
	listRequest struct {
		Days  int                 `query:"days" default:"7" minimum:"1" maximum:"36500"`
		Limit int32               `query:"limit" default:"50" minimum:"1" maximum:"500"`
		After chat.ConversationID `query:"after"`
	}
	transcriptRequest struct {
		ID    chat.ConversationID `path:"id"`
		After int64               `query:"after" minimum:"0"`
		Limit int                 `query:"limit" default:"50" minimum:"1" maximum:"200"`
	}
	budgetRequest struct {
		ID   chat.ConversationID `path:"id"`
		Body Cap
	}
)

func (s *Server) conversationRoutes(api huma.API) {
	route(s, api, withStatus(http.StatusCreated, operation("start", "POST /v1/conversations", "Start a conversation", ops.Write)),
		func(ctx context.Context, by ops.Caller, in *startRequest) (ops.Receipt, error) {
			return s.ops.Start(ctx, by, ops.Send{Text: in.Body.Text, Agent: in.Body.Agent, Key: in.Key})
		})
	route(s, api, withStatus(http.StatusAccepted, operation("send", "POST /v1/conversations/{id}/messages", "Send a further message", ops.Write)),
		func(ctx context.Context, by ops.Caller, in *sendRequest) (ops.Receipt, error) {
			return s.ops.Send(ctx, by, ops.Send{To: in.ID, Text: in.Body.Text, Agent: in.Body.Agent, Key: in.Key})
		})
	route(s, api, operation("stop", "POST /v1/conversations/{id}/stop", "Stop the running turn", ops.Write),
		func(ctx context.Context, by ops.Caller, in *aboutRequest) (ops.Stopped, error) {
			return s.ops.Stop(ctx, by, in.ID)
		})
	route(s, api, operation("threads", "GET /v1/conversations", "List conversations, newest first", ops.Read),
		func(ctx context.Context, by ops.Caller, in *listRequest) (ops.Page, error) {
			return s.ops.Threads(ctx, by, ops.Listing{Since: time.Now().AddDate(0, 0, -in.Days), Limit: in.Limit, After: in.After})
		})
	route(s, api, operation("conversation", "GET /v1/conversations/{id}", "Describe a conversation", ops.Read),
		func(ctx context.Context, by ops.Caller, in *aboutRequest) (ops.Conversation, error) {
			return s.ops.Conversation(ctx, by, in.ID)
		})
	route(s, api, operation("transcript", "GET /v1/conversations/{id}/transcript", "Read a conversation turn by turn", ops.Read),
		func(ctx context.Context, by ops.Caller, in *transcriptRequest) (ops.Transcript, error) {
			return s.ops.Transcript(ctx, by, in.ID, in.After, in.Limit)
		})
	route(s, api, operation("budget", "POST /v1/conversations/{id}/budget", "Change a conversation's budget", ops.Operate),
		func(ctx context.Context, by ops.Caller, in *budgetRequest) (ops.Budget, error) {
			return s.ops.SetBudget(ctx, by, in.ID, usage.Dollars(in.Body.Cap))
		})
	route(s, api, operation("forget", "DELETE /v1/conversations/{id}", "Erase a conversation for good", ops.Operate),
		func(ctx context.Context, by ops.Caller, in *aboutRequest) (ops.Forgotten, error) {
			return s.ops.Forget(ctx, by, in.ID)
		})
	huma.Register(api, withContent("text/event-stream", "Each event's id is its seq, its name its kind, and its data this object.", eventSchema(api),
		operation("events", "GET /v1/conversations/{id}/events", "Follow a conversation", ops.Read)), s.events)
	huma.Register(api, withContent("application/octet-stream", "The file.", nil,
		operation("file", "GET /v1/conversations/{id}/files/{file}", "Download a file that the agent attached", ops.Read)), s.file)
}

func about(id chat.ConversationID) string { return "/v1/conversations/" + url.PathEscape(string(id)) }

// Start begins a conversation. A repeat with the same key adds nothing.
func (c *Client) Start(ctx context.Context, key string, body Start) (ops.Receipt, error) {
	return post[ops.Receipt](ctx, c, request{path: "/v1/conversations", key: key}, body)
}

// Send continues one.
func (c *Client) Send(ctx context.Context, id chat.ConversationID, key string, body Message) (ops.Receipt, error) {
	return post[ops.Receipt](ctx, c, request{path: about(id) + "/messages", key: key}, body)
}

// Stop ends a conversation's running turn.
func (c *Client) Stop(ctx context.Context, id chat.ConversationID) (ops.Stopped, error) {
	return call[ops.Stopped](ctx, c, request{method: http.MethodPost, path: about(id) + "/stop"})
}

// Threads lists a page of the conversations started in the last days.
func (c *Client) Threads(ctx context.Context, days, limit int, after chat.ConversationID) (ops.Page, error) {
	query := url.Values{"days": {strconv.Itoa(days)}, "limit": {strconv.Itoa(limit)}, "after": {string(after)}}
	return call[ops.Page](ctx, c, request{path: "/v1/conversations?" + query.Encode()})
}

// Conversation describes one.
func (c *Client) Conversation(ctx context.Context, id chat.ConversationID) (ops.Conversation, error) {
	return call[ops.Conversation](ctx, c, request{path: about(id)})
}

// Transcript reads all of its turns.
func (c *Client) Transcript(ctx context.Context, id chat.ConversationID) (all ops.Transcript, _ error) {
	for all.Turns = []ops.Turn{}; ; {
		page, err := call[ops.Transcript](ctx, c, request{path: about(id) + "/transcript?after=" + strconv.FormatInt(all.Next, 10)})
		if all.Turns, all.Next = append(all.Turns, page.Turns...), page.Next; err != nil || all.Next == 0 {
			return all, err
		}
	}
}

// SetBudget changes its cap.
func (c *Client) SetBudget(ctx context.Context, id chat.ConversationID, dollars float64) (ops.Budget, error) {
	return post[ops.Budget](ctx, c, request{path: about(id) + "/budget"}, Cap{dollars})
}

// Forget erases it.
func (c *Client) Forget(ctx context.Context, id chat.ConversationID) (ops.Forgotten, error) {
	return call[ops.Forgotten](ctx, c, request{method: http.MethodDelete, path: about(id)})
}
