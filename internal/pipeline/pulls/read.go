package pulls

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/gateway/git"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// maxPages bounds each list of comments.
	maxPages = 30
	// maxBody is how much of a comment is given to the agent. No more is held of it, or of its hunk.
	maxBody = 8 << 10
)

// seen is what a look has read from the forge.
type seen struct {
	pull   forge.PullRequest
	checks []forge.Check
	// comments holds the reviews, the comments on lines and the timeline. Each of those has its oldest first.
	comments []forge.Comment
}

func (l *look) readForge(ctx context.Context) error {
	pull, err := l.host.PullRequest(ctx, forge.Item{Repository: l.tie.URL, Number: l.tie.Number})
	if err != nil {
		return err
	}
	if store.Lane(l.host.ID, pull.Address.Thread) != l.tie.Lane {
		return surface.Refusal("another repository has taken that address")
	}
	l.seen.pull = pull
	if pull.Commit != l.tie.Tip {
		l.changed = true
		// A webhook about the new commit's checks finds no tie until this look is stored.
		l.lookAgainIn(settleFor)
	}
	if pull.Mergeable != forge.Unknown {
		l.progress.Conflicts = pull.Mergeable == forge.Conflicts
	}
	if err := l.readChecks(ctx); err != nil {
		return err
	}
	for _, list := range []lister{l.host.Reviews, l.host.LineComments, l.host.Comments} {
		if err := l.readComments(ctx, list); err != nil {
			return err
		}
	}
	return nil
}

// readChecks leaves out the app's own.
func (l *look) readChecks(ctx context.Context) error {
	pull := l.seen.pull
	if pull.State != forge.Open {
		return nil
	}
	checks, err := l.host.Checks(ctx, pull.Repository, pull.Commit)
	if err != nil && surface.Classify(err).Final() {
		// Reviews and conflicts need no such permission.
		if l.progress.Status == "" {
			l.Log.Warn("cannot read a pull request's checks", "repository", pull.Repository, "err", err)
		}
		return nil
	}
	l.seen.checks = slices.DeleteFunc(checks, func(c forge.Check) bool { return c.Own })
	return err
}

type lister func(ctx context.Context, item forge.Item, page int) (forge.Page[forge.Comment], error)

// readComments holds the words only of those comments that may still go to the agent.
func (l *look) readComments(ctx context.Context, list lister) error {
	for number := 1; number <= maxPages; number++ {
		page, err := list(ctx, l.seen.pull.Item, number)
		if err != nil {
			return err
		}
		for _, c := range page.Items {
			if l.isSettled(c) {
				c.Body, c.Hunk = "", ""
			}
			if len(c.Body) > maxBody {
				c.Body = chat.Clip(l.Masker.MaskInput(c.Body), maxBody)
			}
			if len(c.Hunk) > maxBody {
				c.Hunk = chat.ClipStart(l.Masker.MaskInput(c.Hunk), maxBody)
			}
			l.seen.comments = append(l.seen.comments, c)
		}
		if !page.More {
			break
		}
	}
	return nil
}

func sameRepository(a, b string) bool { return git.Repo{URL: a}.Is(b) }
