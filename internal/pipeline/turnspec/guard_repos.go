package turnspec

import (
	"cmp"
	"context"
	"slices"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/repolist"
)

const (
	errNotThisThreads = git.RefusedError("This thread may not use that repository.")
	errNotPublic      = git.RefusedError("People from outside can read this thread, " +
		"so it can use only repositories that are known to be public.")
)

// Repos lists the turn's repositories as they are now: the spec's, with those that the turn has added or dropped.
func (g *Guard) Repos() []git.Repo {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.repos)
}

// Has finds one of the turn's repositories, as it came to the turn.
func (g *Guard) Has(url string) (git.Repo, bool) {
	repos := g.Repos()
	i := slices.IndexFunc(repos, func(r git.Repo) bool { return r.Is(url) })
	if i < 0 {
		return git.Repo{}, false
	}
	return repos[i], true
}

// Add makes a repository one of the turn's. Repo must have allowed it.
func (g *Guard) Add(repo git.Repo) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.repos = append(g.repos, repo)
}

// SetDir says in which folder one of the turn's repositories was found.
func (g *Guard) SetDir(url, dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, repo := range g.repos {
		if repo.Is(url) {
			g.repos[i].Dir = dir
		}
	}
}

// Drop takes a repository from the turn's.
func (g *Guard) Drop(url string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.repos = slices.DeleteFunc(g.repos, func(r git.Repo) bool { return r.Is(url) })
}

// Repo gives a repository with the credentials that are configured now, if the thread may use it. It fails with
// git.ErrRepoRemoved if the agent no longer has the repository, unless that is the one which the thread is about.
// For a repository that the turn does not have, it may ask the forge, and may fail with a git.RefusedError.
func (g *Guard) Repo(ctx context.Context, url string) (git.Repo, error) {
	began, has := g.Has(url)
	if has {
		url = began.URL
	} else if _, matches := repolist.Match(g.spec.Agent.RepoPatterns, url); !matches {
		return git.Repo{}, errNotThisThreads
	}
	latest := g.resolver.Agents.Get()[g.spec.Agent.ID]
	if began.Is(g.spec.Message().Work.URL) && len(g.spec.FormerURLs) > 0 {
		latest = underNewName(latest, url, g.spec.FormerURLs)
	}
	repo, configured := latest.Repo(url)
	if !configured {
		repo, configured = repolist.Match(latest.RepoPatterns, url)
		repo.Branch = cmp.Or(began.Branch, repo.Branch)
	}
	if !configured && !began.Is(g.spec.Message().Work.URL) {
		return git.Repo{}, git.ErrRepoRemoved
	}
	if !has && !g.suitsAudience(ctx, url) {
		return git.Repo{}, errNotPublic
	}
	repo.URL = url
	repo.Head = began.Head
	repo.Dir = began.Dir
	return repo, nil
}

// suitsAudience asks the forge once in a turn, since one fetch is several calls.
func (g *Guard) suitsAudience(ctx context.Context, url string) bool {
	if _, known := g.public.Load(url); known || g.spec.Audience.Thread() != audience.World {
		return true
	}
	if !g.resolver.isPublic(ctx, g.spec.Agent.ID, url) {
		return false
	}
	g.public.Store(url, true)
	return true
}
