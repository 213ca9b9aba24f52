// Package api serves the operations in ops over HTTP, and has a client for them.
package api

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
)

// Server holds what the routes share.
type Server struct {
	ops *ops.Service
	// closing ends the event streams, which would never end by themselves.
	closing context.Context
	log     *slog.Logger
	// routes are made at the first request, since a server that is only in a chat never has one.
	routes func() http.Handler
}

// New returns the API. Event streams send what is left and end when closing does.
func New(closing context.Context, service *ops.Service, log *slog.Logger) *Server {
	s := &Server{ops: service, closing: closing, log: log}
	s.routes = sync.OnceValue(func() http.Handler {
		mux := http.NewServeMux()
		api := describe(mux)
		s.addRoutes(api)
		s.terminalRoutes(api, mux)
		describeWake(api)
		mux.HandleFunc("GET /metrics", s.serveMetrics)
		return mux
	})
	return s
}

func (s *Server) addRoutes(api huma.API) {
	s.conversationRoutes(api)
	s.changesRoutes(api)
	s.installationRoutes(api)
	s.approvalRoutes(api)
	s.allowedRoutes(api)
	s.userRoutes(api)
	s.scheduleRoutes(api)
	s.environmentRoutes(api)
	s.noteRoutes(api)
	s.answerRoute(api)
	s.uploadRoute(api)
	s.roomRoutes(api)
	s.loginRoutes(api)
}

type callerKey struct{}

func (s *Server) serveAs(by ops.Caller, w http.ResponseWriter, r *http.Request) {
	s.routes().ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, by)))
}

func caller(ctx context.Context) ops.Caller {
	by, _ := ctx.Value(callerKey{}).(ops.Caller)
	return by
}

// Local serves the owner, so it belongs only on a socket that nobody else can open.
func (s *Server) Local() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serveAs(ops.Local, w, r) })
}

func needsNoToken(r *http.Request) bool {
	return r.URL.Path == descriptionPath || r.Method == http.MethodPost && r.URL.Path == loginPath
}

// Public serves those who have a token. Anyone may read its description, or sign in.
func (s *Server) Public() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.ops.Peers.FromOwner(r) {
			s.serveAs(ops.Local, w, r)
			return
		}
		var token string
		if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			token = strings.TrimSpace(rest)
		}
		by, err := s.ops.Access.Authenticate(r.Context(), token)
		if err == nil || needsNoToken(r) {
			s.serveAs(by, w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		s.writeProblem(w, err)
	})
}

// problem passes on a refusal. Any other error may name hosts and paths, so it goes to the log.
func (s *Server) problem(err error) huma.StatusError {
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok {
		var fields []error
		for _, name := range slices.Sorted(maps.Keys(refusal.Fields)) {
			fields = append(fields, &huma.ErrorDetail{Location: name, Message: refusal.Fields[name]})
		}
		return huma.NewError(refusal.Status(), refusal.Say, fields...)
	}
	if !errors.Is(err, context.Canceled) {
		s.log.Error("an API request failed", "err", err)
	}
	return huma.Error500InternalServerError("the server failed; its log has the cause")
}

// response is a JSON body.
type response[T any] struct{ Body T }

// route registers an operation that answers with JSON.
func route[In, Out any](
	s *Server, api huma.API, op huma.Operation, do func(context.Context, ops.Caller, *In) (Out, error),
) {
	huma.Register(api, op, func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := do(ctx, caller(ctx), in)
		if err != nil {
			return nil, s.problem(err)
		}
		return &response[Out]{out}, nil
	})
}
