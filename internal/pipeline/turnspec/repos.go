package turnspec

import (
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/repolist"
	"parley/internal/surface"
)

// forSubject fits an agent to the repository that a message is about, if there is one. A fork's pull request gets that
// repository alone, with no setup script, services, secrets, credentials or MCP servers.
func forSubject(a agent.Agent, subject chat.Work, outwardTools []string) agent.Agent {
	if subject.URL == "" {
		return a
	}
	a.Repos = atForgesAddress(a.Repos, subject.URL)
	own := slices.IndexFunc(a.Repos, func(r git.Repo) bool { return r.Is(subject.URL) })
	if match, matches := repolist.Match(a.RepoPatterns, subject.URL); own < 0 && matches {
		match.Dir = repolist.Folder(match.URL, folders(a.Repos))
		own = len(a.Repos)
		a.Repos = append(a.Repos, match)
	}
	if own < 0 {
		if len(a.Repos) > 0 || len(a.RepoPatterns) > 0 {
			a = a.ForOtherRepository()
		}
		a.Repos = []git.Repo{{URL: subject.URL, Dir: "."}}
		own = 0
		if len(a.RepoPatterns) > 0 {
			// Other repositories may come to stand beside it.
			a.Repos[own].Dir = repolist.Folder(subject.URL, nil)
		}
	}
	if subject.Ref != "" {
		a.Repos[own].Head = subject.Ref
		a.Repos[own].Branch = ""
	}
	if subject.Review {
		decisions := deny("a review only comments", "approve_pull_request", "merge_pull_request", "update_pull_request")
		a.Policy = slices.Concat(a.Policy, decisions)
	}
	if subject.Fork {
		a = a.ForFork()
		a.Repos = a.Repos[own : own+1]
		a.RepoPatterns = nil
		a.Policy = slices.Concat(a.Policy, forkRules(subject, outwardTools))
	}
	return a
}

// atForgesAddress copies an agent's repositories, and gives a forge's address to the one that is listed under another,
// such as its SSH address. The forge's tokens work only there. The entry's own token is not for that address.
func atForgesAddress(repos []git.Repo, url string) []git.Repo {
	repos = slices.Clone(repos)
	listed := slices.ContainsFunc(repos, func(r git.Repo) bool { return r.Is(url) })
	i := slices.IndexFunc(repos, func(r git.Repo) bool { return repolist.Same(r.URL, url) })
	if i >= 0 && !listed {
		repos[i].URL = url
		repos[i].User = ""
		repos[i].Token = ""
	}
	return repos
}

func folders(repos []git.Repo) (dirs []string) {
	for _, repo := range repos {
		dirs = append(dirs, repo.Dir)
	}
	return dirs
}

// forkRules keep a stranger's pull request from having the agent write anywhere, except in a review that the owner's
// trigger has asked for.
func forkRules(subject chat.Work, outwardTools []string) policy.Rules {
	tools := slices.DeleteFunc(append([]string{"push"}, outwardTools...), func(tool string) bool {
		return subject.Review && tool == "review_pull_request"
	})
	return deny("this pull request comes from a fork", tools...)
}

func deny(reason string, tools ...string) (rules policy.Rules) {
	for _, tool := range tools {
		rules = append(rules, policy.Rule{Tool: tool, Action: policy.Deny, Reason: reason})
	}
	return rules
}

// OnForge reports whether the thread is an issue or a pull request, and not a chat's.
func (r Request) OnForge() bool {
	_, ok := r.Surface.(surface.Forge)
	return ok
}

// OwnBranch is the conversation's own branch, in each repository.
func (r Request) OwnBranch() string { return r.Conversation.ID.Branch() }

// PullBranch is the branch of the open pull request that the turn is about, if the agent may push there.
func (r Request) PullBranch() string {
	if branch := r.Message().Work.Branch; git.ValidRef(branch) && branch[0] != '-' {
		return branch
	}
	return ""
}

// Branch is the branch that the agent works on in a repository.
func (r Request) Branch(repo git.Repo) string {
	if pull := r.PullBranch(); pull != "" && repo.Is(r.Message().Work.URL) {
		return pull
	}
	return r.OwnBranch()
}
