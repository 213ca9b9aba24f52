package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
)

type changesRequest struct {
	ID   chat.ConversationID `path:"id"`
	Turn chat.TurnID         `query:"turn" maxLength:"1000" doc:"A turn's id, or last. Without it, all the changes."`
}

func (s *Server) changesRoutes(api huma.API) {
	op := operation("changes", "GET /v1/conversations/{id}/changes", "List the changed files with their hunks",
		resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *changesRequest) (ops.Changes, error) {
		return s.ops.Changes(ctx, by, in.ID, in.Turn)
	})

	op = operation("diff", "GET /v1/conversations/{id}/diff", "Get the changes as a patch", resource.Read)
	op.Responses = success("text/x-diff",
		"A patch in git's format. "+resource.IncompleteHeader+" is true if it lacks a file or its content.", nil)
	huma.Register(api, op, s.diff)

	op = operation("checkout", "GET /v1/conversations/{id}/checkout",
		"Download the commits and the uncommitted work", resource.Read, resource.Write)
	op.Responses = success("application/x-tar",
		"For each repository, N.json and N.pack, which is a pack of git's. An empty file named end comes last.", nil)
	huma.Register(api, op, s.checkout)
}

func (s *Server) diff(ctx context.Context, in *changesRequest) (*huma.StreamResponse, error) {
	found, err := s.ops.Changes(ctx, caller(ctx), in.ID, in.Turn)
	if err != nil {
		return nil, s.problem(err)
	}
	return &huma.StreamResponse{Body: func(call huma.Context) {
		call.SetHeader("Content-Type", "text/x-diff")
		call.SetHeader("X-Content-Type-Options", "nosniff")
		if found.Incomplete() {
			call.SetHeader(resource.IncompleteHeader, "true")
		}
		_, _ = io.WriteString(call.BodyWriter(), found.Patch()) // it fails when the reader has left
	}}, nil
}

// checkout works within the response, since the archive is written from a sandbox that lasts only for that call.
func (s *Server) checkout(ctx context.Context, in *conversationRequest) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		var begun bool
		err := s.ops.Checkout(ctx, caller(ctx), in.ID, func() io.Writer {
			begun = true
			call.SetHeader("Content-Type", "application/x-tar")
			if w, ok := call.BodyWriter().(http.ResponseWriter); ok {
				// A reader that stalls would hold the sandbox for ever.
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(ops.CheckoutFor))
			}
			call.SetStatus(http.StatusOK)
			return call.BodyWriter()
		})
		if err == nil {
			return
		}
		problem := s.problem(err)
		if begun {
			// The archive lacks its last file.
			return
		}
		call.SetHeader("Content-Type", "application/problem+json")
		call.SetStatus(problem.GetStatus())
		_ = json.NewEncoder(call.BodyWriter()).Encode(problem) // it fails when the caller has left
	}}, nil
}
