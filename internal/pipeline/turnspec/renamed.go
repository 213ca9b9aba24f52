package turnspec

import (
	"context"
	"slices"

	"parley/internal/agent"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// followRenames fits a spec to an issue or a pull request whose repository has been renamed or transferred. The turn
// uses only the present address, since a former one may be another repository's by now.
func (r *Resolver) followRenames(ctx context.Context, spec *Spec) error {
	if !spec.OnForge() || spec.Conversation.OneShot {
		return nil
	}
	said, err := r.Store.Said(ctx, spec.Conversation.ID)
	if err != nil {
		return err
	}
	last := len(spec.Inputs) - 1
	urls := addressesIn(slices.Insert(said, 0, spec.Inputs[last].Message))
	if len(urls) < 2 {
		return nil
	}
	spec.Inputs = slices.Clone(spec.Inputs)
	spec.Inputs[last].Message.V.Work.URL = urls[0]
	spec.FormerURLs = urls[1:]
	spec.Agent = underNewName(spec.Agent, urls[0], spec.FormerURLs)
	return nil
}

// addressesIn lists the repository's addresses once each. A follow-up only repeats that of an older message.
func addressesIn(messages []store.Inbound) (urls []string) {
	for _, m := range messages {
		repo := git.Repo{URL: m.V.Work.URL}
		if repo.URL != "" && !m.V.IsFollowUp() && !slices.ContainsFunc(urls, repo.Is) {
			urls = append(urls, repo.URL)
		}
	}
	return urls
}

// underNewName gives a repository the settings that it has under a former address, unless the present one has its own.
func underNewName(a agent.Agent, present string, former []string) agent.Agent {
	isFormer := func(repo git.Repo) bool { return slices.ContainsFunc(former, repo.Is) }
	a.Repos = slices.Clone(a.Repos)
	for _, url := range former {
		a.Repos = atForgesAddress(a.Repos, url)
	}
	if i := slices.IndexFunc(a.Repos, isFormer); i >= 0 && !repolist.Among(a.Repos, present) {
		a.Repos[i].URL = present
	}
	// What is still listed under a former address is another repository, of which this thread has no checkout.
	a.Repos = slices.DeleteFunc(a.Repos, isFormer)
	if _, matches := repolist.Match(a.RepoPatterns, present); matches || repolist.Among(a.Repos, present) {
		return a
	}
	for _, url := range former {
		if repo, matches := repolist.Match(a.RepoPatterns, url); matches {
			repo.URL = present
			repo.Dir = repolist.Folder(url, folders(a.Repos))
			a.Repos = append(a.Repos, repo)
			break
		}
	}
	return a
}
