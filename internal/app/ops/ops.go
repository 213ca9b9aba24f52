// Package ops holds what people can ask of a server, each operation with its access check,
// written once for every way in.
package ops

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/singleflight"

	"parley/internal/agent"
	"parley/internal/app/peer"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/inbox"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/surface/room"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worktree"
)

// Service carries out operations.
type Service struct {
	Store  *store.Store
	Agents *live.Value[agent.Set]
	Apps   *live.Value[surface.Apps]
	Inbox  *inbox.Inbox
	Files  *files.Manager
	Hub    *room.Hub
	Trees  *worktree.Manager
	// Enter lets someone into a sandbox on this node, and Peers passes a request on to the node that has the sandbox.
	Enter func(context.Context, visit.Request) (*visit.Visit, error)
	Peers *peer.Forwarder
	// Locate fails as Enter would if another node is to serve a visit.
	Locate func(context.Context, visit.Request) error
	// Terminals is true if the node's sandbox can have one.
	Terminals bool
	// Environments builds the bases that new threads start from.
	Environments *environment.Manager
	// Inspect opens a sandbox that reaches nothing on a copy of a working tree, which may be an upper layer over lower.
	Inspect func(ctx context.Context, dir, lower string, look func(sandbox.Box) error) error

	waking singleflight.Group
}

// Fault sorts refusals.
type Fault int

const (
	// Invalid means that the request itself is wrong.
	Invalid Fault = iota
	// NotFound means that the request names nothing that exists.
	NotFound
	// Unauthorized means that the caller is not known.
	Unauthorized
	// Forbidden means that the caller may not do this.
	Forbidden
	// Conflict means that the request does not suit what it is aimed at.
	Conflict
	// Unavailable means that a surface or a store is down.
	Unavailable
	// Broken means that Parley itself failed.
	Broken
)

var statuses = map[Fault]int{
	Invalid:      http.StatusUnprocessableEntity,
	NotFound:     http.StatusNotFound,
	Unauthorized: http.StatusUnauthorized,
	Forbidden:    http.StatusForbidden,
	Unavailable:  http.StatusBadGateway,
	Conflict:     http.StatusConflict,
	Broken:       http.StatusInternalServerError,
}

// Refusal is an error that is meant for the caller. Any other is for the log.
type Refusal struct {
	Fault Fault
	Say   string
	// Fields says what is wrong with each field of a form, if a form is the cause.
	Fields map[string]string
}

func (r *Refusal) Error() string { return r.Say }

// Status is the refusal's HTTP status.
func (r *Refusal) Status() int { return statuses[r.Fault] }

func refuse(fault Fault, format string, args ...any) error {
	return &Refusal{Fault: fault, Say: fmt.Sprintf(format, args...)}
}

// conversation finds a conversation that the caller may act on in a scope.
func (s *Service) conversation(
	ctx context.Context, by Caller, scope Scope, id chat.ConversationID,
) (store.Conversation, error) {
	if err := by.may(scope); err != nil {
		return store.Conversation{}, err
	}
	missing := refuse(NotFound, "no conversation has the id %q", id)
	if !plausible(string(id)) {
		return store.Conversation{}, missing
	}
	c, err := s.Store.GetConversation(ctx, id)
	if err != nil && !store.NotFound(err) {
		return store.Conversation{}, err
	}
	if store.NotFound(err) || !by.reaches(c.Agent) {
		return store.Conversation{}, missing
	}
	return c, nil
}

func (s *Service) readable(ctx context.Context, by Caller, id chat.ConversationID) (store.Conversation, error) {
	c, err := s.conversation(ctx, by, Read, id)
	if err != nil {
		return c, err
	}
	if err := s.checkReader(ctx, by, c); err != nil {
		return store.Conversation{}, err
	}
	return c, nil
}

// identities returns the caller's identities on every surface.
func (s *Service) identities(ctx context.Context, by Caller) ([]chat.Identity, error) {
	a, err := s.actor(ctx, by)
	return a.Identities, err
}

// plausible keeps bytes that no id holds, and that PostgreSQL refuses, out of a query.
func plausible(id string) bool { return utf8.ValidString(id) && !strings.ContainsRune(id, 0) }
