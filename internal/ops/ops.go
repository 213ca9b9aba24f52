// Package ops holds what people can ask of a server, each operation with its access check,
// written once for every way in.
package ops

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/singleflight"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/files"
	"parley/internal/inbox"
	"parley/internal/store"
	"parley/internal/surface"
)

// Service carries out operations.
type Service struct {
	Store  *store.Store
	Agents agent.Set
	Apps   surface.Apps
	Inbox  *inbox.Inbox
	Files  *files.Keeper

	waking singleflight.Group
}

// Fault sorts refusals.
type Fault int

const (
	// Invalid means that the request itself is wrong.
	Invalid Fault = iota
	// NotFound means that it names nothing that exists.
	NotFound
	// Forbidden means that the caller may not do this.
	Forbidden
	// Conflict means that it does not suit what it is aimed at.
	Conflict
	// Unavailable means that a surface is down.
	Unavailable
)

// Refusal is an error that is meant for the caller. Any other is for the log.
type Refusal struct {
	Fault Fault
	Say   string
}

func (r *Refusal) Error() string { return r.Say }

func refuse(fault Fault, format string, args ...any) error {
	return &Refusal{Fault: fault, Say: fmt.Sprintf(format, args...)}
}

func (s *Service) conversation(ctx context.Context, id chat.ConversationID) (store.Conversation, error) {
	if plausible(string(id)) {
		if c, err := s.Store.GetConversation(ctx, id); !store.NotFound(err) {
			return c, err
		}
	}
	return store.Conversation{}, refuse(NotFound, "no conversation has the id %q", id)
}

// plausible keeps bytes that no id holds, and that PostgreSQL refuses, out of a query.
func plausible(id string) bool { return utf8.ValidString(id) && !strings.ContainsRune(id, 0) }
