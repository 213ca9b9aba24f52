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

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/audience"
	"parley/internal/surface"
)

// subject is the repository that the turn is about, if there is one.
func (t *turn) subject() chat.Work { return t.last().Work }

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
	if r, err = t.guard.Repo(url); err != nil {
		return r, err
	}
	if f, ok := t.guard.Forge(url); ok && (r.Token == "" || w.Fork) {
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
