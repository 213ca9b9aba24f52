package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
)

type (
	conversationRequest struct {
		ID chat.ConversationID `path:"id"`
	}
	startRequest struct {
		Patience
		Key  string `header:"Idempotency-Key" maxLength:"255"`
		Body resource.Start
	}
	sendRequest struct {
		Patience
		ID   chat.ConversationID `path:"id"`
		Key  string              `header:"Idempotency-Key"`
		Body resource.Message
	}
	listRequest struct {
		Days  int    `query:"days" default:"7" minimum:"1" maximum:"36500"`
		Limit int32  `query:"limit" default:"50" minimum:"1" maximum:"500"`
		After string `query:"after"`
		resource.Filter
	}
	transcriptRequest struct {
		ID    chat.ConversationID `path:"id"`
		After int64               `query:"after" minimum:"0"`
		Limit int                 `query:"limit" default:"50" minimum:"1" maximum:"200"`
	}
	budgetRequest struct {
		ID   chat.ConversationID `path:"id"`
		Body resource.Cap
	}
)

func (s *Server) conversationRoutes(api huma.API) {
	op := operation("start", "POST /v1/conversations", "Start a conversation", resource.Write)
	op.DefaultStatus = http.StatusCreated
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *startRequest) (resource.Receipt, error) {
		b := in.Body
		send := ops.Send{Text: b.Text, Agent: b.Agent, Key: in.Key, Repos: b.Repos, Uploads: b.Files, Model: b.Model}
		return s.sendAndWait(ctx, by, s.ops.Start, send, in.Patience)
	})

	op = operation("send", "POST /v1/conversations/{id}/messages", "Send a further message", resource.Write)
	op.DefaultStatus = http.StatusAccepted
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *sendRequest) (resource.Receipt, error) {
		b := in.Body
		send := ops.Send{
			To: in.ID, Text: b.Text, Agent: b.Agent, Key: in.Key, Repos: b.Repos, Uploads: b.Files, Model: b.Model,
		}
		return s.sendAndWait(ctx, by, s.ops.Send, send, in.Patience)
	})

	op = operation("stop", "POST /v1/conversations/{id}/stop", "Stop the running turn", resource.Write)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *conversationRequest) (resource.Stopped, error) {
		return s.ops.Stop(ctx, by, in.ID)
	})

	op = operation("threads", "GET /v1/conversations", "List conversations, the last active first", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *listRequest) (resource.Page, error) {
		since := time.Now().AddDate(0, 0, -in.Days)
		return s.ops.Threads(ctx, by, ops.Listing{Filter: in.Filter, Since: since, Limit: in.Limit, After: in.After})
	})

	op = operation("conversation", "GET /v1/conversations/{id}", "Describe a conversation", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *conversationRequest) (resource.Conversation, error) {
		return s.ops.Conversation(ctx, by, in.ID)
	})

	op = operation("transcript", "GET /v1/conversations/{id}/transcript", "Read a conversation turn by turn",
		resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *transcriptRequest) (resource.Transcript, error) {
		return s.ops.Transcript(ctx, by, in.ID, in.After, in.Limit)
	})

	op = operation("budget", "POST /v1/conversations/{id}/budget", "Change a conversation's budget", resource.Operate)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *budgetRequest) (resource.Budget, error) {
		return s.ops.SetBudget(ctx, by, in.ID, money.Dollars(in.Body.Cap))
	})

	op = operation("forget", "DELETE /v1/conversations/{id}", "Erase a conversation for good", resource.Operate)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *conversationRequest) (resource.Forgotten, error) {
		return s.ops.Forget(ctx, by, in.ID)
	})

	op = operation("events", "GET /v1/conversations/{id}/events", "Follow a conversation", resource.Read)
	op.Responses = success("text/event-stream",
		"Each event's id is its seq, its name its kind, and its data this object.", eventSchema(api))
	huma.Register(api, op, s.events)

	op = operation("file", "GET /v1/conversations/{id}/files/{file}", "Download a file that the agent attached",
		resource.Read)
	op.Responses = success("application/octet-stream", "The file.", nil)
	huma.Register(api, op, s.file)
}
