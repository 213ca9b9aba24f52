package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/app/shell"
	"parley/internal/domain/chat"
)

const terminalRoute = "GET /v1/conversations/{id}/terminal"

// terminalRoutes only describes the route to huma, which cannot hand over a connection.
func (s *Server) terminalRoutes(api huma.API, mux *http.ServeMux) {
	op := operation("terminal", terminalRoute, "Open a shell in a conversation's sandbox", resource.Read, resource.Write)
	op.Description = "A WebSocket. Binary messages are the keys and the output. The client's text messages are " +
		`{"rows": N, "columns": N} for a new size, and {"shown": N} for each N bytes of output that it has dealt with; ` +
		`the server stays at most 128 KiB ahead. The server's last message is {"status": N, "say": TEXT}.`
	op.Parameters = []*huma.Param{
		{Name: "id", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}},
		{Name: "rows", In: "query", Schema: &huma.Schema{Type: huma.TypeInteger, Default: 24}},
		{Name: "columns", In: "query", Schema: &huma.Schema{Type: huma.TypeInteger, Default: 80}},
	}
	op.Responses = map[string]*huma.Response{"101": {Description: "The WebSocket is open."}}
	api.OpenAPI().AddOperation(&op)
	mux.HandleFunc(terminalRoute, s.serveTerminal)
}

func (s *Server) serveTerminal(w http.ResponseWriter, r *http.Request) {
	by := caller(r.Context())
	err := shell.Request{
		Ops: s.ops, Conversation: chat.ConversationID(r.PathValue("id")), Log: s.log,
		Caller: func(context.Context) (ops.Caller, error) { return by, nil },
	}.Serve(w, r)
	forward := s.ops.Peers.Forward
	if by.Person.ID == ops.Local.Person.ID {
		forward = s.ops.Peers.ForwardAsOwner
	}
	if err == nil || forward(w, r, err) {
		return
	}
	s.writeProblem(w, err)
}

func (s *Server) writeProblem(w http.ResponseWriter, err error) {
	problem := s.problem(err)
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem) // it fails when the caller has left
}
