package server

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"parley/internal/account"
	"parley/internal/agent"
	"parley/internal/cluster"
	"parley/internal/command"
	"parley/internal/deliver"
	"parley/internal/files"
	"parley/internal/inbox"
	"parley/internal/login"
	"parley/internal/ops"
	"parley/internal/secret"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/turn"
	"parley/internal/usage"
	"parley/internal/worker"
)

const (
	sweepEvery = 10 * time.Second
	// flushFor is how long a stopping server keeps trying to send. What is left goes after the restart.
	flushFor = 5 * time.Second
	// reconnectAfter is the pause for an app whose fault the owner must fix.
	reconnectAfter = time.Minute
)

// Parts are what a node is made of.
type Parts struct {
	Store    *store.Store
	Agents   agent.Set
	Apps     surface.Apps
	Launcher *worker.Launcher
	Accounts account.Book
	Vendors  []login.Vendor
	Prices   usage.Prices
	Sealer   *secret.Sealer
	Masker   *secret.Masker
	// ConsoleURL is where people reach the node.
	ConsoleURL string
	Log        *slog.Logger
	Label      string
	Drain      time.Duration
}

// Node takes messages from the apps through turns and back.
type Node struct {
	Ops *ops.Service

	Parts
	logins *login.Keeper
	files  *files.Keeper
	inbox  *inbox.Inbox
	runner *turn.Runner
	outbox *deliver.Outbox
}

// NewNode joins the parts.
func NewNode(p Parts) *Node {
	n := &Node{Parts: p, files: &files.Keeper{Dir: filepath.Join(p.Launcher.Dir, "files"), Store: p.Store}}
	n.outbox = deliver.New(p.Store, n.files, p.Apps, p.Label, p.Log)
	n.logins = login.New(login.Options{
		Store: p.Store, Accounts: p.Accounts, Sealer: p.Sealer, Vendors: p.Vendors, Transport: p.Launcher.Transport, SignIn: p.Launcher.SignIn, Log: p.Log,
	})
	n.runner = turn.NewRunner(turn.Options{
		Store: p.Store, Agents: p.Agents, Apps: p.Apps, Launcher: p.Launcher, Outbox: n.outbox, Masker: p.Masker, Log: p.Log,
		Logins: n.logins, Files: n.files, Prices: p.Prices,
	})
	n.inbox = inbox.New(inbox.Options{
		Store: p.Store, Agents: p.Agents, Apps: p.Apps, Conversations: n.runner.Lanes, Outbox: n.outbox, Masker: p.Masker, Log: p.Log,
		Accounts: p.Accounts, Logins: n.logins, Commands: &command.Service{Accounts: p.Accounts, Logins: n.logins, ConsoleURL: p.ConsoleURL},
	})
	n.Ops = &ops.Service{Store: p.Store, Agents: p.Agents, Apps: p.Apps, Inbox: n.inbox, Files: n.files}
	return n
}

// Run works until ctx ends, and then until it has stopped in good order.
func (n *Node) Run(ctx context.Context) error {
	defer n.logins.Close()
	var running sync.WaitGroup
	defer running.Wait()
	working, halt := context.WithCancel(context.WithoutCancel(ctx))
	defer halt()

	lanes := []*cluster.Lanes{n.inbox.Lanes, n.runner.Lanes, n.outbox.Lanes}
	for _, l := range lanes {
		running.Go(func() { l.Run(working) })
	}
	// The apps listen through the drain, so that people hear that the server is stopping.
	for _, app := range n.Apps {
		running.Go(func() { n.listen(working, app) })
	}
	err := cluster.RunChores(ctx, n.Store, n.Log,
		cluster.Chore{Name: "prune", Every: time.Hour, Do: n.inbox.Prune},
		cluster.Chore{Name: "prune files", Every: 10 * time.Minute, Do: n.files.Prune},
		cluster.Chore{Name: "sweep", Every: sweepEvery, Do: func(ctx context.Context) (err error) {
			for _, l := range lanes {
				err = errors.Join(err, l.Sweep(ctx))
			}
			return err
		}})

	n.runner.Drain(n.Drain)
	select {
	case <-n.outbox.Lanes.Idle():
	case <-time.After(flushFor):
	}
	return err
}

func (n *Node) listen(ctx context.Context, app surface.App) {
	for ctx.Err() == nil {
		if err := n.inbox.Listen(ctx, app); err != nil && ctx.Err() == nil {
			n.Log.Error("an app cannot receive, and will be tried again in a minute", "app", app.ID, "err", err)
		}
		select {
		case <-time.After(reconnectAfter):
		case <-ctx.Done():
		}
	}
}
