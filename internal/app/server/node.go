package server

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"time"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/internal/app/ops"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/children"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/conversation"
	"parley/internal/pipeline/deliver"
	"parley/internal/pipeline/election"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/inbox"
	"parley/internal/pipeline/pulls"
	"parley/internal/pipeline/schedule"
	"parley/internal/pipeline/trigger"
	"parley/internal/pipeline/turn"
	"parley/internal/pipeline/turn/tool"
	"parley/internal/pipeline/turnspec"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/store/jobs"
	"parley/internal/surface"
	"parley/internal/surface/room"
	"parley/internal/workspace/base"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/image"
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
	// Sources is nil for the node's own mirrors.
	Sources environment.Sources
	// SweepSandboxes and DeleteBaseImages are nil unless the sandboxes are on other machines.
	SweepSandboxes   func(context.Context) error
	DeleteBaseImages func(ctx context.Context, base string) error
	// Blobs is nil for the data folder.
	Blobs  snapshot.BlobStore
	Owner  snapshot.Owner
	Sealer *secret.Sealer
	Masker *secret.Masker
	// ConsoleURL is where people reach the node.
	ConsoleURL string
	// PublicURL is ConsoleURL if the owner has set `public_url`, and else empty.
	PublicURL string
	// PreviewDomain is empty while previews are under localhost.
	PreviewDomain string
	Log           *slog.Logger
}

// Settings are what can change while a node runs.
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

	// joined is closed when the node's first term begins.
	joined chan struct{}

	// Configure replaces these values.
	settings *live.Value[Settings]
	agents   *live.Value[agent.Set]
	apps     *live.Value[surface.Apps]
	prices   *live.Value[usage.Prices]

	logins       *login.Manager
	files        *files.Manager
	hub          *room.Hub
	bases        *base.Store
	images       *image.Builder
	environments *environment.Manager
	trees        *worktree.Manager
	workspaces   *local.Provider
	outbox       *deliver.Outbox
	asks         *ask.Service
	pulls        *pulls.Service
	children     *children.Service
	schedules    *schedule.Service
	runner       *conversation.Runner
	inbox        *inbox.Inbox
	triggers     *trigger.Triggers
	jobs         *jobs.Runner
}

// NewNode joins the parts. Each step uses only what the steps before it have made.
func NewNode(p Parts, s Settings) *Node {
	n := &Node{
		Parts:    p,
		Accounts: account.Registry{Configured: live.Of(s.Users)},
		joined:   make(chan struct{}),
		settings: live.Of(s),
		agents:   live.Of(s.Agents),
		apps:     live.Of(s.Apps),
		prices:   live.Of(s.Prices),
	}
	n.Launcher.Runtimes = live.Of(s.Runtimes)
	n.Launcher.Mirrors = &git.Mirrors{Dir: filepath.Join(n.Launcher.Dir, "mirrors")}
	n.Launcher.Dialer = newDialer(n.Launcher, n.Log)

	n.logins = n.newLogins(s.Vendors)
	filesDir := filepath.Join(n.Launcher.Dir, "files")
	n.files = &files.Manager{Dir: filesDir, Store: n.Store, Sealer: n.Sealer, Blobs: n.Blobs}
	n.hub = &room.Hub{Store: n.Store, Agents: n.agents, Accounts: n.Accounts, Files: n.files, URL: n.ConsoleURL}
	n.bases = base.New(base.Options{
		Dir: n.Launcher.Dir, Store: n.Store, Blobs: n.Blobs, Owner: n.Owner, Node: n.Member.ID,
		Overlays: n.Launcher.Overlays, DeleteImages: n.DeleteBaseImages, Log: n.Log,
	})
	n.images = n.newImages()
	n.Launcher.Bases = n.bases
	n.environments = n.newEnvironments()
	n.trees = worktree.New(worktree.Options{
		Dir: n.Launcher.Dir, Store: n.Store, Blobs: n.Blobs, Owner: n.Owner, Bases: n.bases, Log: n.Log,
		Remote: n.Launcher.Remote,
	})
	n.workspaces = local.New(n.Launcher, n.trees, n.Log)

	// A message's way, from its end back to its start.
	n.outbox = deliver.New(n.Store, n.Member, n.files, n.PublicURL, n.Log)
	n.asks = &ask.Service{Store: n.Store, Outbox: n.outbox, Accounts: n.Accounts, Masker: n.Masker, Log: n.Log}
	n.pulls = &pulls.Service{
		Store: n.Store, Agents: n.agents, Apps: n.apps, Accounts: n.Accounts, Logins: n.logins, Outbox: n.outbox,
		Masker: n.Masker, Log: n.Log,
	}
	n.children = &children.Service{
		Store: n.Store, Agents: n.agents, Accounts: n.Accounts, Apps: n.apps, Trees: n.trees, Outbox: n.outbox,
		Adopt: worktree.Adopt,
	}
	n.schedules = &schedule.Service{
		Store: n.Store, Agents: n.agents, Apps: n.apps, Accounts: n.Accounts, Logins: n.logins, Asks: n.asks,
		Outbox: n.outbox, Log: n.Log,
	}
	n.runner = n.newRunner()
	n.inbox = n.newInbox()

	n.Ops = n.newOps()
	n.triggers = &trigger.Triggers{
		Store: n.Store, Agents: n.agents, Apps: n.apps, Masker: n.Masker, PublicURL: n.PublicURL,
		Begin: n.Ops.Fire, Log: n.Log,
	}
	n.jobs = n.newJobs()

	n.connectBack()
	n.Configure(s)
	return n
}

func (n *Node) newLogins(vendors []login.Vendor) *login.Manager {
	return login.New(login.Options{
		Store:      n.Store,
		Member:     n.Member,
		Accounts:   n.Accounts,
		Sealer:     n.Sealer,
		Vendors:    live.Of(vendors),
		Transport:  n.Launcher.Transport,
		SignIn:     n.Launcher.SignIn,
		Dialer:     n.Launcher.Dialer,
		ConsoleURL: n.ConsoleURL,
		Log:        n.Log,
	})
}

func (n *Node) newEnvironments() *environment.Manager {
	sources := n.Sources
	if sources == nil {
		sources = n.Launcher.Mirrors
	}
	return environment.New(environment.Options{
		Store:    n.Store,
		Node:     n.Member.ID,
		Agents:   n.agents,
		Apps:     n.apps,
		Sources:  sources,
		Find:     config.FindRecipe,
		Launcher: n.Launcher,
		Bases:    n.bases,
		Images:   n.images,
		Masker:   n.Masker,
		Log:      n.Log,
	})
}

func (n *Node) newRunner() *conversation.Runner {
	specs := &turnspec.Resolver{
		Store: n.Store.Queries, Agents: n.agents, Apps: n.apps, Logins: n.logins, OutwardTools: tool.Outward(),
	}
	outlets := &audience.Outlets{
		Store: n.Store, Outbox: n.outbox, Asks: n.asks, Files: n.files, Accounts: n.Accounts, Apps: n.apps,
		Pulls: n.pulls, Children: n.children, Schedules: n.schedules,
	}
	turns := &turn.Starter{
		Store:        n.Store,
		Specs:        specs,
		Outlets:      outlets,
		Agents:       n.agents,
		Logins:       n.logins,
		Accounts:     n.Accounts,
		Files:        n.files,
		Mirrors:      n.Launcher.Mirrors,
		Environments: n.environments,
		Prices:       n.prices,
		Masker:       n.Masker,
	}
	return conversation.NewRunner(conversation.Services{
		Store:      n.Store,
		Member:     n.Member,
		Agents:     n.agents,
		Apps:       n.apps,
		Accounts:   n.Accounts,
		Workspaces: n.workspaces,
		Turns:      turns,
		Pulls:      n.pulls,
		Children:   n.children,
		Outlets:    outlets,
		Outbox:     n.outbox,
		Asks:       n.asks,
		Files:      n.files,
		Masker:     n.Masker,
		Log:        n.Log,
	})
}

func (n *Node) newInbox() *inbox.Inbox {
	elections := &election.Caller{
		Store: n.Store, Logins: n.logins, Prices: n.prices, Transport: n.Launcher.Transport, Log: n.Log,
	}
	commands := &command.Service{
		Asks: n.asks, Accounts: n.Accounts, Logins: n.logins, Pulls: n.pulls, ConsoleURL: n.ConsoleURL,
		PublicURL: n.PublicURL, Schedules: n.schedules,
	}
	return inbox.New(inbox.Options{
		Store:         n.Store,
		Member:        n.Member,
		Agents:        n.agents,
		Apps:          n.apps,
		Accounts:      n.Accounts,
		Logins:        n.logins,
		Conversations: n.runner.Lanes,
		Elect:         elections.Elect,
		Commands:      commands,
		Pulls:         n.pulls,
		Outbox:        n.outbox,
		Asks:          n.asks,
		Files:         n.files,
		Masker:        n.Masker,
		Log:           n.Log,
	})
}

// connectBack sets the references from a part to one that was made after it.
func (n *Node) connectBack() {
	n.Store.Guard = n.Member.Check
	n.Store.MakeRoom = n.Launcher.Disk.MakeRoom
	n.Member.Store = n.Store
	n.Member.FreeSlots = n.runner.Room
	n.Member.Log = n.Log
	n.outbox.FormOf = ask.ShownForm
	n.outbox.Agents = n.agents
	n.asks.Conversations = n.runner.Lanes
	n.pulls.Inbox = n.inbox
	n.children.Inbox = n.inbox
	n.runner.Inbox = n.inbox
	n.children.Conversations = n.runner.Lanes
	n.schedules.Inbox = n.inbox
	n.asks.Schedules = n.schedules
	n.inbox.React = n.triggers.Happened
}

// Configure replaces the settings. The agents and the apps come last, so that all they depend on is in place.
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
	n.agents.Set(s.Agents)
	n.apps.Set(apps)
}
