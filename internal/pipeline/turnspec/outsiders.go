package turnspec

import (
	"context"
	"errors"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// ErrOpenedToOutsiders means that outsiders can read a thread whose working tree may hold a private repository.
var ErrOpenedToOutsiders = errors.New("the thread began before outsiders could read it")

// keepPublicRepos leaves out the repositories that a thread's outsiders may not be able to read.
func (r *Resolver) keepPublicRepos(ctx context.Context, spec *Spec) error {
	if err := r.checkEarlierRepos(ctx, *spec); err != nil {
		return err
	}
	var public []git.Repo
	for _, repo := range spec.Agent.Repos {
		if r.outsidersCanRead(ctx, *spec, repo.URL) {
			public = append(public, repo)
		}
	}
	spec.RepoLeftOut = len(public) < len(spec.Agent.Repos)
	spec.Agent.Repos = public
	return nil
}

// checkEarlierRepos fails with ErrOpenedToOutsiders if the thread had a turn before outsiders could read it, and may
// have got a private repository in any way: from the configuration, by adding it, or by the agent's own git clone.
func (r *Resolver) checkEarlierRepos(ctx context.Context, spec Spec) error {
	id := spec.Conversation.ID
	earlier, err := r.Store.Said(ctx, id)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(earlier, func(m store.Inbound) bool { return !m.V.Public }) {
		return nil
	}
	urls, err := r.Store.FetchedRepos(ctx, id)
	if err != nil {
		return err
	}
	// The spec's own list has folders for repositories that no turn has had yet.
	stored, err := repolist.Load(ctx, r.Store, id)
	if err != nil {
		return err
	}
	for _, added := range stored {
		if added.Dir != "" {
			urls = append(urls, added.URL)
		}
	}
	for _, repo := range spec.Agent.Repos {
		if _, added := spec.Added.Get(repo.URL); !added {
			urls = append(urls, repo.URL)
		}
	}
	if slices.ContainsFunc(urls, func(url string) bool { return !r.outsidersCanRead(ctx, spec, url) }) {
		return ErrOpenedToOutsiders
	}
	return nil
}

func (r *Resolver) outsidersCanRead(ctx context.Context, spec Spec, url string) bool {
	// Only on a forge can a thread's readers read its subject. A trigger's run in a chat may be about any.
	own := spec.OnForge() && git.Repo{URL: url}.Is(spec.Message().Work.URL)
	return own || r.isPublic(ctx, spec.Agent.ID, url)
}

// isPublic counts a repository as private unless its host says otherwise.
func (r *Resolver) isPublic(ctx context.Context, agent chat.AgentID, url string) bool {
	forge, ok := r.Apps.Get().Forge(agent, url)
	if !ok {
		return false
	}
	public, _ := forge.IsPublic(ctx, url)
	return public
}
