// Package api serves the operations in ops over HTTP, and has a client for them.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"parley/internal/chat"
	"parley/internal/ops"
)

// server holds what the routes share.
type server struct {
	ops *ops.Service
	// caller is who makes every request on this listener.
	caller chat.Person
	// closing ends the event streams, which would never end by themselves.
	closing context.Context
	log     *slog.Logger
}

// Local serves the API to the owner, so it belongs only on a socket that nobody else can open.
// Event streams send what is left and end when closing does.
func Local(closing context.Context, service *ops.Service, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	s := &server{ops: service, caller: chat.Local, closing: closing, log: log}
	s.routes(describe(mux))
	return mux
}

func describe(mux *http.ServeMux) huma.API {
	cfg := huma.DefaultConfig("Parley", "1")
	// The stock documentation page loads scripts from elsewhere, and the hook adds a field to every body.
	cfg.DocsPath, cfg.SchemasPath, cfg.CreateHooks = "", "", nil
	return humago.New(mux, cfg)
}

// Unauthorized answers API requests on a listener that others can reach.
func Unauthorized(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	http.Error(w, "The API is served on parley.sock in the data folder, not on this port.", http.StatusUnauthorized)
}

var statuses = map[ops.Fault]int{
	ops.Invalid:     http.StatusUnprocessableEntity,
	ops.NotFound:    http.StatusNotFound,
	ops.Forbidden:   http.StatusForbidden,
	ops.Unavailable: http.StatusBadGateway,
	ops.Conflict:    http.StatusConflict,
}

// problem passes on a refusal. Any other error may name hosts and paths, so it goes to the log.
func (s *server) problem(err error) error {
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok {
		return huma.NewError(statuses[refusal.Fault], refusal.Say)
	}
	if !errors.Is(err, context.Canceled) {
		s.log.Error("an API request failed", "err", err)
	}
	return huma.Error500InternalServerError("the server failed; its log has the cause")
}

// response is a JSON body.
type response[T any] struct{ Body T }

// route registers an operation that answers with JSON.
func route[In, Out any](s *server, api huma.API, op huma.Operation, do func(context.Context, *In) (Out, error)) {
	huma.Register(api, op, func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := do(ctx, in)
		if err != nil {
			return nil, s.problem(err)
		}
		return &response[Out]{out}, nil
	})
}
