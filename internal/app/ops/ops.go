// Package ops holds what people can ask of a server, each operation with its access check,
// written once for every way in.
package ops

import (
	"context"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/singleflight"

	"parley/internal/agent"
	"parley/internal/app/peer"
	"parley/internal/domain/chat"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/inbox"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
	"parley/internal/surface/room"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worktree"
)

// Inbox is the part of the inbox that operations use.
type Inbox interface {
	followup.Inbox
	Add(context.Context, *store.Tx, surface.App, chat.Inbound) error
	Wake(context.Context, inbox.Wake) (store.Conversation, error)
	Sink(surface.App) surface.Sink
	RemoveKeys(context.Context, *chat.Inbound) error
	CleanAbout(string) string
}

// Service carries out the operations on conversations. Each other subject has a part, which cannot reach the service.
type Service struct {
	Access       *Access
	People       *People
	Rooms        *Rooms
	Visits       *Visits
	Notes        *Notes
	Schedules    *Schedules
	Environments *Environments
	Explainer    *Explainer

	Store    *store.Store
	Agents   *live.Value[agent.Set]
	Apps     *live.Value[surface.Apps]
	Accounts account.Registry
	Logins   *login.Manager
	Inbox    Inbox
	Asks     *ask.Service
	Commands *command.Service
	Files    *files.Manager
	Hub      *room.Hub
	Trees    *worktree.Manager
	Masker   *secret.Masker
	Member   *cluster.Member
	// Peers passes a request on to the node that has a conversation's sandbox.
	Peers *peer.Forwarder
	// Inspect opens a sandbox that reaches nothing on a copy of a working tree, which may be an upper layer over lower.
	Inspect func(ctx context.Context, dir, lower string, look func(sandbox.Box) error) error

	waking singleflight.Group
}

// plausible keeps bytes that no id holds, and that PostgreSQL refuses, out of a query.
func plausible(id string) bool { return utf8.ValidString(id) && !strings.ContainsRune(id, 0) }
