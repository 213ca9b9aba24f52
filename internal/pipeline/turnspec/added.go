package turnspec

import (
	"cmp"
	"context"
	"slices"

	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// addRepos puts the repositories that were added to the thread after the agent's own, in the order in which they came.
// A repository needs a pattern both in the worker's configuration, by which its gateway routes, and in the present one.
func (r *Resolver) addRepos(ctx context.Context, spec *Spec) error {
	patterns := r.Agents.Get()[spec.Agent.ID].RepoPatterns
	if len(patterns) == 0 || spec.Message().Work.Fork {
		return nil
	}
	var err error
	spec.Added, err = repolist.Load(ctx, r.Store, spec.Conversation.ID)
	if err != nil {
		return err
	}
	wanted, err := r.wantedRepos(ctx, *spec)
	if err != nil {
		return err
	}
	for _, want := range wanted {
		current := spec.Added.Current(patterns)
		if _, listed := current.Get(want.URL); listed || repolist.Among(spec.Agent.Repos, want.URL) {
			continue
		}
		if len(current) >= repolist.Max {
			spec.TooManyRepos = true
			break
		}
		spec.Added = spec.Added.With(want)
	}

	spec.keepFoldersOfAdded()
	for _, added := range spec.Added.Current(patterns) {
		if repolist.Among(spec.Agent.Repos, added.URL) {
			continue
		}
		if _, routed := repolist.Match(spec.Agent.RepoPatterns, added.URL); !routed {
			spec.RepoAwaitsRestart = true
			continue
		}
		if added.Dir == "" {
			added.Dir = repolist.Folder(added.URL, slices.Concat(folders(spec.Agent.Repos), spec.Added.Folders()))
			spec.Added = spec.Added.With(added)
		}
		repo, _ := repolist.Match(patterns, added.URL)
		repo.Branch = cmp.Or(added.Branch, repo.Branch)
		repo.Dir = added.Dir
		spec.Agent.Repos = append(spec.Agent.Repos, repo)
	}
	return nil
}

// wantedRepos lists the channel's default, unless the thread has had that before, and then what the messages link to.
func (r *Resolver) wantedRepos(ctx context.Context, spec Spec) (wanted []store.AddedRepo, _ error) {
	c := spec.Conversation
	usual, err := r.Store.GetChannelRepo(ctx, c.Surface, c.Channel, c.Agent)
	if err != nil && !store.NotFound(err) {
		return nil, err
	}
	_, had := spec.Added.Get(usual.URL)
	hasRoom := len(spec.Added.Current(spec.Agent.RepoPatterns)) < repolist.Max
	if err == nil && !had && hasRoom {
		wanted = append(wanted, store.AddedRepo{URL: usual.URL, Branch: usual.Branch, State: store.RepoAsked})
	}
	if spec.Message().IsTask() {
		// An agent wrote those links, and it adds a repository only through the checkout tool and its policy.
		return wanted, nil
	}
	for _, input := range spec.Inputs {
		for _, url := range repolist.Linked(spec.Agent.RepoPatterns, input.Message.V.Text) {
			wanted = append(wanted, store.AddedRepo{URL: url, State: store.RepoAsked})
		}
	}
	return wanted, nil
}

// keepFoldersOfAdded fits the agent's own repositories to the thread's folders. The owner may have listed one since
// the thread added it, or added another of the same name.
func (s *Spec) keepFoldersOfAdded() {
	s.Agent.Repos = slices.Clone(s.Agent.Repos)
	taken := s.Added.Folders()
	for i, repo := range s.Agent.Repos {
		if added, _ := s.Added.Get(repo.URL); added.Dir != "" {
			s.Agent.Repos[i].Dir = added.Dir
		} else if repolist.Overlaps(repo.Dir, taken) {
			s.Agent.Repos[i].Dir = repolist.Folder(repo.URL, slices.Concat(taken, folders(s.Agent.Repos)))
		}
	}
}

// NewRepos lists the added repositories that the turn gets and that have not been checked out before.
func (s Spec) NewRepos() (asked []store.AddedRepo) {
	for _, added := range s.Added {
		if added.State == store.RepoAsked && added.Dir != "" && repolist.Among(s.Agent.Repos, added.URL) {
			asked = append(asked, added)
		}
	}
	return asked
}
