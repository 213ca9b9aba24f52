package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/chat"
	"parley/internal/ops"
)

// maxBody leaves room for a text at its limit in which JSON escapes every byte.
const maxBody = 7 * ops.MaxText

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

// Explanations answers why.
type Explanations struct {
	Explanations []ops.Explanation `json:"explanations" nullable:"false"`
}

type (
	startRequest struct{ Body Start }
	sendRequest  struct {
		ID   chat.ConversationID `path:"id"`
		Key  string              `header:"Idempotency-Key"`
		Body Message
	}
	stopRequest struct {
		ID chat.ConversationID `path:"id"`
	}
	listRequest struct {
		Days  int                 `query:"days" default:"7" minimum:"1" maximum:"36500"`
		Limit int32               `query:"limit" default:"50" minimum:"1" maximum:"500"`
		After chat.ConversationID `query:"after"`
	}
	whyRequest struct {
		Message string `query:"message" required:"true" doc:"A link or an id."`
	}
)

func (s *server) routes(api huma.API) {
	route(s, api, huma.Operation{
		OperationID: "start", Method: http.MethodPost, Path: "/v1/conversations",
		Summary: "Start a conversation", DefaultStatus: http.StatusCreated, MaxBodyBytes: maxBody,
	}, func(ctx context.Context, in *startRequest) (ops.Receipt, error) {
		return s.ops.Start(ctx, s.caller, in.Body.Agent, in.Body.Text)
	})

	route(s, api, huma.Operation{
		OperationID: "send", Method: http.MethodPost, Path: "/v1/conversations/{id}/messages",
		Summary: "Send a further message", DefaultStatus: http.StatusAccepted, MaxBodyBytes: maxBody,
	}, func(ctx context.Context, in *sendRequest) (ops.Receipt, error) {
		return s.ops.Send(ctx, s.caller, ops.Send{To: in.ID, Text: in.Body.Text, Agent: in.Body.Agent, Key: in.Key})
	})

	route(s, api, huma.Operation{
		OperationID: "stop", Method: http.MethodPost, Path: "/v1/conversations/{id}/stop",
		Summary: "Stop the running turn",
	}, func(ctx context.Context, in *stopRequest) (ops.Stopped, error) {
		return s.ops.Stop(ctx, s.caller, in.ID)
	})

	route(s, api, huma.Operation{
		OperationID: "threads", Method: http.MethodGet, Path: "/v1/conversations",
		Summary: "List conversations, newest first",
	}, func(ctx context.Context, in *listRequest) (ops.Page, error) {
		return s.ops.Threads(ctx, ops.Listing{Since: time.Now().AddDate(0, 0, -in.Days), Limit: in.Limit, After: in.After})
	})

	route(s, api, huma.Operation{
		OperationID: "why", Method: http.MethodGet, Path: "/v1/why",
		Summary: "Say why a message was answered or left alone",
	}, func(ctx context.Context, in *whyRequest) (Explanations, error) {
		all, err := s.ops.Why(ctx, in.Message)
		return Explanations{all}, err
	})

	huma.Register(api, huma.Operation{
		OperationID: "events", Method: http.MethodGet, Path: "/v1/conversations/{id}/events",
		Summary: "Follow a conversation as server-sent events",
	}, s.events)

	huma.Register(api, huma.Operation{
		OperationID: "file", Method: http.MethodGet, Path: "/v1/conversations/{id}/files/{file}",
		Summary: "Download a file that the agent attached",
	}, s.file)

	s.userRoutes(api)
}
