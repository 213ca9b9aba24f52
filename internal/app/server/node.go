package server

import (
	"log/slog"
	"maps"
	"path/filepath"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/conversation"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/election"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/inbox"
	"parley/internal/pipeline/trigger"
	"parley/internal/pipeline/turn"
	"parley/internal/pipeline/turn/tool"
	"parley/internal/pipeline/turnspec"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
	"parley/internal/surface/room"
	"parley/internal/workspace/local"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worker"
	"parley/internal/workspace/worktree"
)

// Parts are what a node is made of.
type Parts struct {
	Store *store.Store
	// Member needs no more than its ID and its Lease.
	Member   *cluster.Member
	Launcher *worker.Launcher
	// Blobs is nil for the data folder.
	Blobs  snapshot.BlobStore
	Owner  snapshot.Owner
	Sealer *secret.Sealer
	Masker *secret.Masker
	// ConsoleURL is where people reach the node.
	ConsoleURL string
	// PublicURL is the same if the owner has set it, and else empty.
	PublicURL string
	Log       *slog.Logger
}

// Settings are what can change while it runs.
type Settings struct {
	Agents     agent.Set
	Runtimes   map[string]runtime.Runtime
	Apps       surface.Apps
	Users      []account.Account
	Vendors    []login.Vendor
	Prices     usage.Prices
	Label      string
	Drain      time.Duration
	MaxRunning int
	// ForgetAfter is 0 for never.
	ForgetAfter time.Duration
}

// Node takes messages from the apps through turns and back.
type Node struct {
	Ops      *ops.Service
	Accounts account.Registry
	Parts

	// joined is closed when its first term begins.
	joined     chan struct{}
	settings   *live.Value[Settings]
	logins     *login.Manager
	files      *files.Manager
	inbox      *inbox.Inbox
	runner     *conversation.Runner
	prices     *live.Value[usage.Prices]
	trees      *worktree.Manager
	workspaces *local.Provider
	outbox     *deliver.Outbox
	triggers   *trigger.Triggers
	hub        *room.Hub
}

// NewNode joins the parts.
func NewNode(p Parts, s Settings) *Node {
	n := &Node{
		Parts: p, joined: make(chan struct{}), settings: live.Of(s), Accounts: account.Registry{Configured: live.Of(s.Users)},
		files: &files.Manager{
			Dir: filepath.Join(p.Launcher.Dir, "files"), Store: p.Store, Sealer: p.Sealer, Blobs: p.Blobs,
		},
	}
	agents, apps := live.Of(s.Agents), live.Of(s.Apps)
	n.hub = &room.Hub{Store: p.Store, Agents: agents, Accounts: n.Accounts, Files: n.files, URL: p.ConsoleURL}
	p.Launcher.Runtimes = live.Of(s.Runtimes)
	n.outbox = deliver.New(p.Store, p.Member, n.files, p.PublicURL, p.Log)
	desk := &ask.Service{Store: p.Store, Outbox: n.outbox, Accounts: n.Accounts, Masker: p.Masker, Log: p.Log}
	p.Launcher.Dialer = newDialer(p.Launcher, p.Log)
	n.logins = login.New(login.Options{
		Store: p.Store, Member: p.Member, Accounts: n.Accounts, Sealer: p.Sealer, Vendors: live.Of(s.Vendors), Transport: p.Launcher.Transport, SignIn: p.Launcher.SignIn, Log: p.Log,
		Dialer: p.Launcher.Dialer, ConsoleURL: p.ConsoleURL,
	})
	n.trees = worktree.New(worktree.Options{Dir: p.Launcher.Dir, Store: p.Store, Blobs: p.Blobs, Owner: p.Owner, Log: p.Log})
	n.workspaces = local.New(p.Launcher, n.trees, p.Log)
	n.prices = live.Of(s.Prices)
	turns := &turn.Starter{
		Store: p.Store, Accounts: n.Accounts, Files: n.files, Mirrors: p.Launcher.Mirrors, Prices: n.prices, Masker: p.Masker,
		Specs: &turnspec.Resolver{
			Store: p.Store.Queries, Agents: agents, Apps: apps, Logins: n.logins, OutwardTools: tool.Outward(),
		},
		Outlets: &audience.Outlets{
			Store: p.Store, Outbox: n.outbox, Asks: desk, Files: n.files, Accounts: n.Accounts, Apps: apps,
		},
	}
	n.runner = conversation.NewRunner(conversation.Services{
		Store: p.Store, Member: p.Member, Agents: agents, Apps: apps, Accounts: n.Accounts,
		Workspaces: n.workspaces, Turns: turns, Outbox: n.outbox, Asks: desk, Files: n.files, Masker: p.Masker, Log: p.Log,
	})
	elections := &election.Caller{Store: p.Store, Logins: n.logins, Prices: n.prices, Transport: p.Launcher.Transport, Log: p.Log}
	p.Member.Store, p.Member.Room, p.Member.Log, p.Store.Guard = p.Store, n.runner.Room, p.Log, p.Member.Check
	p.Store.MakeRoom = p.Launcher.Disk.MakeRoom
	desk.Conversations = n.runner.Lanes
	n.inbox = inbox.New(inbox.Options{
		Store: p.Store, Member: p.Member, Agents: agents, Apps: apps, Conversations: n.runner.Lanes, Outbox: n.outbox, Masker: p.Masker, Log: p.Log,
		Elect:    elections.Elect,
		Files:    n.files,
		Accounts: n.Accounts, Asks: desk, Logins: n.logins, Commands: &command.Service{Asks: desk, Accounts: n.Accounts, Logins: n.logins, ConsoleURL: p.ConsoleURL},
	})
	n.Ops = &ops.Service{Store: p.Store, Agents: agents, Apps: apps, Inbox: n.inbox, Files: n.files, Hub: n.hub, Trees: n.trees, Compare: p.Launcher.Diff}
	n.triggers = trigger.New(trigger.Options{Store: p.Store, Member: p.Member, Agents: agents, Begin: n.Ops.Fire, Log: p.Log})
	n.inbox.React, n.outbox.FormOf = n.triggers.Happened, ask.Shown
	n.Configure(s)
	return n
}

// Configure replaces the settings. What an agent or an app depends on is in place before it is.
func (n *Node) Configure(s Settings) {
	apps := surface.Apps{}
	maps.Copy(apps, s.Apps)
	for id := range s.Agents {
		apps[room.AppID(id)] = n.hub.App(id)
	}
	n.settings.Set(s)
	n.Launcher.Runtimes.Set(s.Runtimes)
	n.Accounts.Configured.Set(s.Users)
	n.logins.Vendors.Set(s.Vendors)
	n.prices.Set(s.Prices)
	n.workspaces.Resize(s.MaxRunning)
	n.outbox.Configure(apps, s.Label)
	n.inbox.Agents.Set(s.Agents)
	n.inbox.Apps.Set(apps)
}
