package environment

import (
	"context"
	"slices"
	"sync"
	"time"

	"parley/internal/gateway/git"
	"parley/internal/surface"
)

const (
	// tokenFor is less than a forge's token lasts.
	tokenFor = 40 * time.Minute
	// revokeFor bounds the wait for a forge that is down. A token that cannot be revoked ends within the hour.
	revokeFor = 5 * time.Second
)

// access lets one build read repositories: no more of them than the threads that will get the base may read.
type access struct {
	*Manager
	use    Use
	tokens surface.Cache[string, string]

	mu      sync.Mutex
	revokes []func(context.Context) error
	// others has the repositories that were read besides the tree's own.
	others []string
}

// withToken gives a repository with the owner's token, or else with one from its forge that can only read.
func (a *access) withToken(ctx context.Context, url string) (git.Repo, error) {
	id := a.use.Agent.ID
	forge, onForge := a.Apps.Get().Forge(id, url)
	repo, inTree := a.use.Agent.Repo(url)
	if !inTree {
		var named bool
		repo, named = a.Agents.Get()[id].Reach(url)
		readable := !a.use.Outsiders || onForge && isPublic(ctx, forge, url)
		if !named || a.use.Fork || !readable {
			return git.Repo{}, git.RefusedError("The threads that this base is for may not use that repository.")
		}
		a.noteOther(repo.URL)
	}
	if !onForge || repo.Token != "" && !a.use.Fork {
		return repo, nil
	}
	var err error
	repo.User = ""
	repo.Token, err = a.tokens.Get(url, tokenFor, func() (string, error) { return a.issue(ctx, forge, url) })
	// A public repository needs no token, and the app may not be installed there.
	if err != nil && surface.Classify(err).Fault == surface.Gone {
		return repo, nil
	}
	return repo, err
}

func (a *access) noteOther(url string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(a.others, url) {
		a.others = append(a.others, url)
	}
}

func isPublic(ctx context.Context, forge surface.Forge, url string) bool {
	public, _ := forge.IsPublic(ctx, url)
	return public
}

func (a *access) issue(ctx context.Context, forge surface.Forge, url string) (string, error) {
	token, err := forge.IssueToken(ctx, url, false)
	if err != nil {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.revokes = append(a.revokes, func(ctx context.Context) error { return forge.Revoke(ctx, token) })
	return token, nil
}

// revoke ends the tokens, once the build's sandbox has stopped.
func (a *access) revoke(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeFor)
	defer cancel()
	for _, revoke := range a.revokes {
		if err := revoke(ctx); err != nil && surface.Classify(err).Fault != surface.Unauthorized {
			a.Log.Warn("cannot revoke a repository's token", "err", err)
		}
	}
}
