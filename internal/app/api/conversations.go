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
	Agent string   `json:"agent"`
	Text  string   `json:"text"`
	Repos []string `json:"repos,omitempty" doc:"Repositories to add: OWNER/NAME or a URL, with #BRANCH if need be."`
}

// Message is the body that continues a conversation.
type Message struct {
	Text  string   `json:"text"`
	Agent string   `json:"agent,omitempty" doc:"If given, the conversation must be with this agent."`
	Repos []string `json:"repos,omitempty" doc:"Repositories to add: OWNER/NAME or a URL, with #BRANCH if need be."`
}

// Cap is the body that changes a conversation's budget.
type Cap struct {
	Cap float64 `json:"cap" minimum:"0" maximum:"1e9" doc:"In US dollars. 0 returns to the agent's budget.session."`
}

type (
	conversationRequest struct {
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
	op := operation("start", "POST /v1/conversations", "Start a conversation", ops.Write)
	op.DefaultStatus = http.StatusCreated
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *startRequest) (ops.Receipt, error) {
		return s.ops.Start(ctx, by, ops.Send{Text: in.Body.Text, Agent: in.Body.Agent, Key: in.Key, Repos: in.Body.Repos})
	})

	op = operation("send", "POST /v1/conversations/{id}/messages", "Send a further message", ops.Write)
	op.DefaultStatus = http.StatusAccepted
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *sendRequest) (ops.Receipt, error) {
		return s.ops.Send(ctx, by, ops.Send{
			To: in.ID, Text: in.Body.Text, Agent: in.Body.Agent, Key: in.Key, Repos: in.Body.Repos,
		})
	})

	op = operation("stop", "POST /v1/conversations/{id}/stop", "Stop the running turn", ops.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *conversationRequest) (ops.Stopped, error) {
		return s.ops.Stop(ctx, by, in.ID)
	})

	op = operation("threads", "GET /v1/conversations", "List conversations, newest first", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *listRequest) (ops.Page, error) {
		since := time.Now().AddDate(0, 0, -in.Days)
		return s.ops.Threads(ctx, by, ops.Listing{Since: since, Limit: in.Limit, After: in.After})
	})

	op = operation("conversation", "GET /v1/conversations/{id}", "Describe a conversation", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *conversationRequest) (ops.Conversation, error) {
		return s.ops.Conversation(ctx, by, in.ID)
	})

	op = operation("transcript", "GET /v1/conversations/{id}/transcript", "Read a conversation turn by turn", ops.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *transcriptRequest) (ops.Transcript, error) {
		return s.ops.Transcript(ctx, by, in.ID, in.After, in.Limit)
	})

	op = operation("budget", "POST /v1/conversations/{id}/budget", "Change a conversation's budget", ops.Operate)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *budgetRequest) (ops.Budget, error) {
		return s.ops.SetBudget(ctx, by, in.ID, usage.Dollars(in.Body.Cap))
	})

	op = operation("forget", "DELETE /v1/conversations/{id}", "Erase a conversation for good", ops.Operate)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *conversationRequest) (ops.Forgotten, error) {
		return s.ops.Forget(ctx, by, in.ID)
	})

	op = operation("events", "GET /v1/conversations/{id}/events", "Follow a conversation", ops.Read)
	op.Responses = success("text/event-stream",
		"Each event's id is its seq, its name its kind, and its data this object.", eventSchema(api))
	huma.Register(api, op, s.events)

	op = operation("file", "GET /v1/conversations/{id}/files/{file}", "Download a file that the agent attached", ops.Read)
	op.Responses = success("application/octet-stream", "The file.", nil)
	huma.Register(api, op, s.file)
}

func conversationPath(id chat.ConversationID) string {
	return "/v1/conversations/" + url.PathEscape(string(id))
}

// Start begins a conversation. A repeat with the same key adds nothing.
func (c *Client) Start(ctx context.Context, key string, body Start) (ops.Receipt, error) {
	return post[ops.Receipt](ctx, c, request{path: "/v1/conversations", key: key}, body)
}

// Send continues a conversation.
func (c *Client) Send(ctx context.Context, id chat.ConversationID, key string, body Message) (ops.Receipt, error) {
	return post[ops.Receipt](ctx, c, request{path: conversationPath(id) + "/messages", key: key}, body)
}

// Stop ends a conversation's running turn.
func (c *Client) Stop(ctx context.Context, id chat.ConversationID) (ops.Stopped, error) {
	return call[ops.Stopped](ctx, c, request{method: http.MethodPost, path: conversationPath(id) + "/stop"})
}

// Threads lists a page of the conversations started in the last days.
func (c *Client) Threads(ctx context.Context, days, limit int, after chat.ConversationID) (ops.Page, error) {
	query := url.Values{"days": {strconv.Itoa(days)}, "limit": {strconv.Itoa(limit)}, "after": {string(after)}}
	return call[ops.Page](ctx, c, request{path: "/v1/conversations?" + query.Encode()})
}

// Conversation describes a conversation.
func (c *Client) Conversation(ctx context.Context, id chat.ConversationID) (ops.Conversation, error) {
	return call[ops.Conversation](ctx, c, request{path: conversationPath(id)})
}

// Transcript reads all of a conversation's turns, page by page.
func (c *Client) Transcript(ctx context.Context, id chat.ConversationID) (ops.Transcript, error) {
	all := ops.Transcript{Turns: []ops.Turn{}}
	var after int64
	for {
		path := conversationPath(id) + "/transcript?after=" + strconv.FormatInt(after, 10)
		page, err := call[ops.Transcript](ctx, c, request{path: path})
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
func (c *Client) SetBudget(ctx context.Context, id chat.ConversationID, dollars float64) (ops.Budget, error) {
	return post[ops.Budget](ctx, c, request{path: conversationPath(id) + "/budget"}, Cap{dollars})
}

// Forget erases a conversation.
func (c *Client) Forget(ctx context.Context, id chat.ConversationID) (ops.Forgotten, error) {
	return call[ops.Forgotten](ctx, c, request{method: http.MethodDelete, path: conversationPath(id)})
}
