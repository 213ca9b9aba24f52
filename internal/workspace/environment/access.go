package environment

import (
	"context"
	"slices"
	"sync"

	"parley/internal/gateway/git"
	"parley/internal/surface"
)

// access lets one build read repositories: no more of them than the threads that will get the base may read.
type access struct {
	*Manager
	use    Use
	tokens surface.Tokens

	mu sync.Mutex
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
	repo.Token, err = a.tokens.Get(ctx, forge, url, false)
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
