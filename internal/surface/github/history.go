package github

import (
	"context"
	"slices"
	"sort"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface/body"
)

const (
	// A history has the newest maxHistory posts, and maxHistoryText bytes of each. That is more than a prompt takes.
	maxHistory     = 1000
	maxHistoryText = 24 << 10
)

// History implements surface.HistoryReader.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error) {
	slug, err := a.self(ctx)
	if err != nil {
		return nil, err
	}
	r, err := a.client(ctx, repoOf(in), toTalk)
	if err != nil {
		return nil, err
	}
	first, err := r.opening(ctx, viaOf(in))
	if err != nil {
		return nil, err
	}
	var all []chat.Inbound
	keep := func(p post) {
		// Times are whole seconds, so a post in the same second as after may be new.
		if p.at.IsZero() || p.at.Before(after.Truncate(time.Second)) {
			return
		}
		m := a.read(chat.Inbound{Address: in, Kind: chat.Post}, slug, p)
		m.Text = strings.TrimSpace(m.About + "\n\n" + chat.Clip(m.Text, maxHistoryText))
		if m.Text != "" {
			all = withPost(all, m)
		}
	}
	keep(first)
	if err := r.eachPost(ctx, viaOf(in), after, keep); err != nil {
		return nil, err
	}
	return all, nil
}

// withPost adds a post in its place by time. A history that is full loses its oldest post but the description.
func withPost(all []chat.Inbound, m chat.Inbound) []chat.Inbound {
	at := sort.Search(len(all), func(i int) bool { return !all[i].Root && all[i].SentAt.After(m.SentAt) })
	all = slices.Insert(all, at, m)
	switch {
	case len(all) <= maxHistory:
		return all
	case all[0].Root:
		return slices.Delete(all, 1, 2)
	}
	return slices.Delete(all, 0, 1)
}

// opening reads a thread's description. A pull request has another id as an issue than it was delivered with.
func (r repo) opening(ctx context.Context, at via) (post, error) {
	if at.Pull {
		pull, _, err := r.PullRequests.Get(ctx, r.owner, r.name, int(at.Number))
		return pullPost(pull), err
	}
	issue, _, err := r.Issues.Get(ctx, r.owner, r.name, int(at.Number))
	return issuePost(issue), err
}

// eachPost visits a thread's comments and reviews, and holds one page of them at a time. It may leave out those that
// have not changed since a time.
func (r repo) eachPost(ctx context.Context, at via, since time.Time, visit func(post)) error {
	options := &gh.IssueListCommentsOptions{ListOptions: onPage(1)}
	if since.Unix() > 0 {
		options.Since = new(since.UTC().Add(-time.Second))
	}
	for c, err := range r.Issues.ListCommentsIter(ctx, r.owner, r.name, int(at.Number), options) {
		if err != nil {
			return err
		}
		visit(commentPost(c))
	}
	if !at.Pull {
		return nil
	}
	return r.eachReviewPost(ctx, int(at.Number), visit)
}

// eachReviewPost visits all of a pull request's reviews and their comments, since a comment's own times may be those
// of a draft.
func (r repo) eachReviewPost(ctx context.Context, number int, visit func(post)) error {
	submitted := map[int64]time.Time{}
	pending := map[int64]bool{}
	dismissed := map[int64]*gh.User{}
	for review, err := range r.PullRequests.ListReviewsIter(ctx, r.owner, r.name, number, new(onPage(1))) {
		if err != nil {
			return err
		}
		if isPending(review) {
			pending[review.GetID()] = true
			continue
		}
		submitted[review.GetID()] = review.GetSubmittedAt().Time
		visit(reviewPost(review))
		if review.GetState() == "DISMISSED" {
			dismissed[review.GetID()] = review.GetUser()
		}
	}
	if err := r.eachDismissal(ctx, number, dismissed, visit); err != nil {
		return err
	}
	oldestFirst := &gh.PullRequestListCommentsOptions{Sort: "created", Direction: "asc", ListOptions: onPage(1)}
	for c, err := range r.PullRequests.ListCommentsIter(ctx, r.owner, r.name, number, oldestFirst) {
		if err != nil {
			return err
		}
		if !pending[c.GetPullRequestReviewID()] {
			visit(linePost(c, submitted[c.GetPullRequestReviewID()]))
		}
	}
	return nil
}

// eachDismissal visits the reasons for which reviews were dismissed, which only the pull request's events have.
// reviewers has the authors of those reviews, by the reviews' ids.
func (r repo) eachDismissal(ctx context.Context, number int, reviewers map[int64]*gh.User, visit func(post)) error {
	if len(reviewers) == 0 {
		return nil
	}
	for e, err := range r.Issues.ListIssueEventsIter(ctx, r.owner, r.name, number, new(onPage(1))) {
		if err != nil {
			return err
		}
		if reviewer, dismisses := reviewers[e.GetDismissedReview().GetReviewID()]; dismisses {
			visit(dismissalPost(e, reviewer))
		}
	}
	return nil
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error) {
	slug, err := a.self(ctx)
	if err != nil {
		return "", err
	}
	r, err := a.client(ctx, repoOf(in), toTalk)
	if err != nil {
		return "", err
	}
	var found chat.MessageID
	err = r.eachPost(ctx, viaOf(in), since.Add(-5*time.Minute), func(p post) {
		if found == "" && person(p.author).ID == appID(slug) && body.HasTag(p.body, key) {
			found = p.id
		}
	})
	return found, err
}
