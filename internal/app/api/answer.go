package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

// Patience is the part of a request that asks to wait for an answer. The router sees only exported types' fields.
type Patience struct {
	Wait int `query:"wait" minimum:"0" maximum:"600" doc:"Wait up to this many seconds for the message's outcome."`
}

type answerRequest struct {
	Patience
	ID      chat.ConversationID `path:"id"`
	Message chat.MessageID      `path:"message"`
	After   int64               `query:"after" minimum:"0" doc:"The receipt's, to skip earlier events."`
}

func (s *Server) answerRoute(api huma.API) {
	op := operation("answer", "GET /v1/conversations/{id}/messages/{message}/answer",
		"Get a message's answer, or wait for it", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *answerRequest) (resource.Answer, error) {
		return s.await(ctx, by, resource.Receipt{ID: in.ID, Message: in.Message, After: in.After}, in.Patience)
	})
}

// await gives the answer as it stands once it is over, the wait is, or the server closes.
func (s *Server) await(ctx context.Context, by ops.Caller, r resource.Receipt, p Patience) (resource.Answer, error) {
	wait, stop := context.WithTimeout(ctx, time.Duration(p.Wait)*time.Second)
	defer stop()
	defer context.AfterFunc(s.closing, stop)()
	return s.ops.Answer(ctx, wait, by, r)
}

type sender func(context.Context, ops.Caller, ops.Send) (resource.Receipt, error)

func (s *Server) sendAndWait(
	ctx context.Context, by ops.Caller, do sender, send ops.Send, p Patience,
) (resource.Receipt, error) {
	if p.Wait == 0 {
		return do(ctx, by, send)
	}
	if err := by.MayWait(); err != nil {
		return resource.Receipt{}, err
	}
	r, err := do(ctx, by, send)
	if err != nil {
		return r, err
	}
	answer, err := s.await(ctx, by, r, p)
	r.Answer = &answer
	return r, err
}
