package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/audience"
	"parley/internal/surface"
)

// subject is the repository that the turn is about, if there is one.
func (t *turn) subject() chat.Work { return t.last().Work }

// forge finds the agent's app on a repository's host.
func (c *conversation) forge(url string) (surface.Forge, bool) {
	for _, app := range c.Apps.Get() {
		if f, ok := app.Surface.(surface.Forge); ok && app.Agent == c.row.Agent && f.Hosts(url) {
			return f, true
		}
	}
	return nil, false
}

// narrow fits the agent to its thread: that thread's repository, and nothing that a fork or the public must not have.
func (t *turn) narrow(ctx context.Context, a agent.Agent) (_ agent.Agent, err error) {
	w, own := t.subject(), -1
	if w.URL != "" {
		a.Repos = slices.Clone(a.Repos)
		if own = slices.IndexFunc(a.Repos, func(r git.Repo) bool { return r.Is(w.URL) }); own < 0 && len(a.Repos) > 0 {
			// It was written for the others.
			a.Setup = ""
		}
		if own < 0 {
			a.Repos, own = []git.Repo{{URL: w.URL, Dir: "."}}, 0
		}
		if w.Ref != "" {
			a.Repos[own].Head, a.Repos[own].Branch = w.Ref, ""
		}
	}
	if w.Fork {
		a.Repos, a.Setup, a.Servers = a.Repos[own:own+1], "", nil
		a.Policy = append(slices.Clip(a.Policy), forkRules...)
	}
	if t.audience.Thread() == audience.World {
		if a.Repos, err = t.publicRepos(ctx, a.Repos); err != nil {
			return a, err
		}
	}
	return a, ctx.Err()
}

var forkRules = func() (rules policy.Rules) {
	for _, tool := range []string{"push", tools.Send.Name, tools.Post.Name, tools.Propose.Name} {
		rules = append(rules, policy.Rule{Tool: tool, Action: policy.Deny, Reason: "this pull request comes from a fork"})
	}
	return rules
}()

// isPublic counts a repository as private unless its host says otherwise.
func (t *turn) isPublic(ctx context.Context, r git.Repo) (public bool) {
	if f, ok := t.forge(r.URL); ok {
		public, _ = f.IsPublic(ctx, r.URL)
	}
	return public
}

// loans are the tokens that a worker's git calls have been made with. They never enter its sandbox.
type loans struct {
	tokens surface.Cache[string, string]
	mu     sync.Mutex
	revoke []func(context.Context) error
	// histories orders those calls' changes to what is known of the branches.
	histories git.Locks
}

// repo gives a repository as it is configured now, with a token from its host if it has none of its own.
func (t *turn) repo(ctx context.Context, url string) (r git.Repo, err error) {
	w := t.subject()
	began, _ := t.agent.Repo(url)
	r, configured := t.Agents.Get()[t.agent.ID].Repo(url)
	if !configured && !began.Is(w.URL) {
		return r, git.ErrTaken
	}
	r.URL, r.Head = url, began.Head
	if f, ok := t.forge(url); ok && (r.Token == "" || w.Fork) {
		lent := t.loans
		r.User = ""
		r.Token, err = lent.tokens.Get(url, 40*time.Minute, func() (string, error) {
			token, err := f.IssueToken(ctx, url, !w.Fork)
			if lent.mu.Lock(); err == nil {
				lent.revoke = append(lent.revoke, func(ctx context.Context) error { return f.Revoke(ctx, token) })
			}
			lent.mu.Unlock()
			return token, err
		})
		// A public repository needs none, and the app may not be installed there.
		if err != nil && surface.Classify(err).Fault == surface.Gone {
			return r, nil
		}
	}
	return r, err
}

// repay revokes them. One that cannot be revoked ends within the hour.
func (l *loans) repay(log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	l.mu.Lock()
	lent := slices.Clone(l.revoke)
	l.mu.Unlock()
	for _, revoke := range lent {
		if err := revoke(ctx); err != nil && surface.Classify(err).Fault != surface.Unauthorized {
			log.Warn("cannot revoke a repository's token", "err", err)
		}
	}
}

// branch is where a new working tree begins in a repository.
func (t *turn) branch(r git.Repo) string {
	if pull := t.pullBranch(); pull != "" && r.Is(t.subject().URL) {
		return pull
	}
	return t.ownBranch()
}

// pullBranch is the branch of the open pull request that the turn is about, if it may push there.
func (t *turn) pullBranch() string {
	if branch := t.subject().Branch; git.ValidRef(branch) && branch[0] != '-' {
		return branch
	}
	return ""
}

// ownBranch is the conversation's own, in each repository.
func (c *conversation) ownBranch() string { return "parley/" + string(c.row.ID) }

// propose is the tool that opens a pull request.
func (t *turn) propose(ctx context.Context, pass audience.Pass, a tools.Arguments) (string, error) {
	repos := t.proposable()
	if a.Repository != "" {
		repos = slices.DeleteFunc(repos, func(r git.Repo) bool { return !r.Is(a.Repository) })
	}
	own := t.ownBranch()
	switch a.Branch = cmp.Or(a.Branch, own); {
	case len(repos) != 1:
		return "", errors.New("give repository as the URL of one of yours")
	case a.Branch != own && !strings.HasPrefix(a.Branch, own+"-"):
		return "", fmt.Errorf("the branch must be %s, or begin with %[1]s-", own)
	}
	text, by := chat.View{}, t.last().Sender
	text.Body, text.Remark = t.masker.Mask(a.Text), fmt.Sprintf("Opened by %s for %s on %s.", t.agent.Handle, by.Shown(), t.row.Surface)
	f, _ := t.forge(repos[0].URL)
	link, err := t.audience.OpenPullRequest(ctx, pass, f, repos[0].URL, surface.PullRequest{Title: t.masker.Mask(a.Title), Head: a.Branch, Base: a.Base, Draft: a.Draft, Text: text})
	if err != nil && surface.Classify(err).Fault == surface.Refused {
		return "", fmt.Errorf("it was not opened: %w", err)
	}
	return "Opened " + link, t.hide(errors.New("the host did not answer, so it may or may not be open"), err)
}

func (t *turn) proposable() []git.Repo {
	return slices.DeleteFunc(slices.Clone(t.agent.Repos), func(r git.Repo) bool { _, ok := t.forge(r.URL); return !ok })
}
