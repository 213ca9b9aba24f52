package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/surface"
)

// subject is the repository that the turn is about, if there is one.
func (t *turn) subject() chat.Work { return t.last().Work }

// repos is valid for as long as the present worker runs.
func (t *turn) repos() *repos.Repos {
	return &repos.Repos{
		Spec: t.spec, Guard: t.guard, Approvals: t.approvals, Access: t.loans, Worker: t.worker,
		Mirrors: t.Mirrors, Store: t.Store.Queries, Claim: t.claim, Log: t.log,
	}
}

func (t *turn) beginChecks(ctx context.Context, cold bool) []repos.Check {
	return t.repos().BeginChecks(ctx, repos.Start{Cold: cold, Resumed: cold && t.remembers, Go: func(task func() error) {
		t.asides.Go(func() {
			if err := task(); err != nil {
				t.crashed(err)
			}
		})
	}})
}

func (t *turn) followBranches(ctx context.Context, p *prompt.Builder, checks []repos.Check) error {
	if len(checks) == 0 {
		return nil
	}
	defer t.worker.Grant(t.ownGrant(ctx))()
	return t.repos().Follow(ctx, p, checks, t.firstSeq, t.row.LostSeq)
}

// propose is the tool that opens a pull request.
func (t *turn) propose(ctx context.Context, pass audience.Pass, a tools.Arguments) (string, error) {
	repos := t.proposable()
	if a.Repository != "" {
		repos = slices.DeleteFunc(repos, func(r git.Repo) bool { return !r.Is(a.Repository) })
	}
	own := t.spec.OwnBranch()
	switch a.Branch = cmp.Or(a.Branch, own); {
	case len(repos) != 1:
		return "", errors.New("give repository as the URL of one of yours")
	case a.Branch != own && !strings.HasPrefix(a.Branch, own+"-"):
		return "", fmt.Errorf("the branch must be %s, or begin with %[1]s-", own)
	}
	text, by := chat.View{}, t.last().Sender
	text.Body, text.Remark = t.masker.Mask(a.Text), fmt.Sprintf("Opened by %s for %s on %s.", t.agent.Handle, by.Shown(), t.row.Surface)
	f, _ := t.guard.Forge(repos[0].URL)
	link, err := t.audience.OpenPullRequest(ctx, pass, f, repos[0].URL, surface.PullRequest{Title: t.masker.Mask(a.Title), Head: a.Branch, Base: a.Base, Draft: a.Draft, Text: text})
	if err != nil && surface.Classify(err).Fault == surface.Refused {
		return "", fmt.Errorf("it was not opened: %w", err)
	}
	return "Opened " + link, t.hide(errors.New("the host did not answer, so it may or may not be open"), err)
}

func (t *turn) proposable() []git.Repo {
	return slices.DeleteFunc(slices.Clone(t.agent.Repos), func(r git.Repo) bool { _, ok := t.guard.Forge(r.URL); return !ok })
}
