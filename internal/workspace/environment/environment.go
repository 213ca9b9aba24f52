// Package environment builds what threads start on, ahead of the threads: roots, from an image and packages, and trees,
// from a checkout and its setup.
//
// Each environment is a row that names its last good base. A build is a job on one node, and the row's claim lets
// everyone who needs that build share it.
package environment

import (
	"context"
	"log/slog"

	"parley/internal/agent"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/workspace/base"
	"parley/internal/workspace/image"
	"parley/internal/workspace/worker"
)

// Sources reads repositories. git.Mirrors describes the methods.
type Sources interface {
	Tip(ctx context.Context, r git.Repo) (git.Tip, error)
	KnownTip(ctx context.Context, r git.Repo) (git.Tip, error)
	ReadFile(ctx context.Context, r git.Repo, commit, path string, limit int64) ([]byte, error)
	Changed(ctx context.Context, r git.Repo, from, to string) ([]git.Change, error)
	Descends(ctx context.Context, r git.Repo, from, to string) bool
}

// Options are what a Manager needs.
type Options struct {
	Store *store.Store
	// Node is this node's id.
	Node     string
	Agents   *live.Value[agent.Set]
	Apps     *live.Value[surface.Apps]
	Sources  Sources
	Find     recipe.Finder
	Launcher *worker.Launcher
	Bases    *base.Store
	Images   *image.Builder
	Masker   *secret.Masker
	Log      *slog.Logger
}

// How many builds a node runs at once. Roots have a share of their own, because a tree's build waits for its root's.
const (
	maxBackgroundTrees = 1
	maxAwaitedTrees    = 3
	maxRoots           = 2
)

// Manager is one node's part in building environments. Its methods may be called concurrently.
type Manager struct {
	Options
	backgroundTrees, awaitedTrees, roots chan struct{}
	// buildEnded is set whenever a build on this node ends, so that those who wait need not wait for their next poll.
	buildEnded *live.Value[struct{}]
	recipes    recipeCache
}

// New returns a manager. Its builds run once Register has been called.
func New(o Options) *Manager {
	return &Manager{
		Options:         o,
		backgroundTrees: make(chan struct{}, maxBackgroundTrees),
		awaitedTrees:    make(chan struct{}, maxAwaitedTrees),
		roots:           make(chan struct{}, maxRoots),
		buildEnded:      live.Of(struct{}{}),
	}
}
