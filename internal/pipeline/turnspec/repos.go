package turnspec

import (
	"context"
	"errors"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/store"
	"parley/internal/surface"
)

// ErrOpenedToOutsiders means that outsiders can read a thread whose working tree may hold a private repository.
var ErrOpenedToOutsiders = errors.New("the thread began before outsiders could read it")

// forSubject fits an agent to the repository that a message is about, if there is one. A fork's pull request gets that
// repository alone, with no setup script, services, secrets, credentials or MCP servers.
func forSubject(a agent.Agent, subject chat.Work, outwardTools []string) agent.Agent {
	if subject.URL == "" {
		return a
	}
	a.Repos = slices.Clone(a.Repos)
	own := slices.IndexFunc(a.Repos, func(r git.Repo) bool { return r.Is(subject.URL) })
	if own < 0 {
		if len(a.Repos) > 0 {
			// The script and the services were written for the agent's other repositories.
			a.Recipe.Setup = nil
			a.Recipe.Services = nil
		}
		a.Repos = []git.Repo{{URL: subject.URL, Dir: "."}}
		own = 0
	}
	if subject.Ref != "" {
		a.Repos[own].Head = subject.Ref
		a.Repos[own].Branch = ""
	}
	if subject.Fork {
		a.Repos = a.Repos[own : own+1]
		a.Recipe.Setup = nil
		a.Recipe.Services = nil
		a.Secrets = nil
		a.Credentials = nil
		a.Servers = nil
		a.Policy = slices.Concat(a.Policy, forkRules(outwardTools))
	}
	return a
}

// forkRules keep a stranger's pull request from having the agent write anywhere.
func forkRules(outwardTools []string) (rules policy.Rules) {
	for _, tool := range append([]string{"push"}, outwardTools...) {
		rules = append(rules, policy.Rule{Tool: tool, Action: policy.Deny, Reason: "this pull request comes from a fork"})
	}
	return rules
}

// OnForge reports whether the thread is an issue or a pull request, and not a chat's.
func (r Request) OnForge() bool {
	_, ok := r.Surface.(surface.Forge)
	return ok
}

// OwnBranch is the conversation's own branch, in each repository.
func (r Request) OwnBranch() string { return "parley/" + string(r.Conversation.ID) }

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

// keepPublicRepos leaves out the repositories that a thread's outsiders may not be able to read.
func (r *Resolver) keepPublicRepos(ctx context.Context, spec *Spec) error {
	var public []git.Repo
	for _, repo := range spec.Agent.Repos {
		// Only on a forge can a thread's readers read its subject. A trigger's run in a chat may be about any.
		own := spec.OnForge() && repo.Is(spec.Message().Work.URL)
		if own || r.isPublic(ctx, spec.Agent.ID, repo) {
			public = append(public, repo)
		}
	}
	if len(public) == len(spec.Agent.Repos) {
		return nil
	}
	earlier, err := r.Store.Said(ctx, spec.Conversation.ID)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(earlier, func(m store.Inbound) bool { return !m.V.Public }) {
		return ErrOpenedToOutsiders
	}
	spec.Agent.Repos = public
	spec.RepoLeftOut = true
	return nil
}

// isPublic counts a repository as private unless its host says otherwise.
func (r *Resolver) isPublic(ctx context.Context, agent chat.AgentID, repo git.Repo) bool {
	forge, ok := r.Apps.Get().Forge(agent, repo.URL)
	if !ok {
		return false
	}
	public, _ := forge.IsPublic(ctx, repo.URL)
	return public
}
