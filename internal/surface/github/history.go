package github

import (
	"context"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface/body"
)

// History implements surface.HistoryReader.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) (all []chat.Inbound, _ error) {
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
	posts, err := r.posts(ctx, viaOf(in), after)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.Insert(posts, 0, first) {
		m := a.read(chat.Inbound{Address: in, Kind: chat.Post}, slug, p)
		m.Text = strings.TrimSpace(m.About + "\n\n" + m.Text)
		// Times are whole seconds, so a post in the same second as after may be new.
		if m.Text != "" && !m.SentAt.Before(after.Truncate(time.Second)) && !m.SentAt.IsZero() {
			all = append(all, m)
		}
	}
	slices.SortStableFunc(all, func(a, b chat.Inbound) int { return a.SentAt.Compare(b.SentAt) })
	return all, nil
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

// posts reads a thread's comments and reviews. It may leave out those that have not changed since a time.
func (r repo) posts(ctx context.Context, at via, since time.Time) (all []post, _ error) {
	options := &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{PerPage: pageSize}}
	if since.Unix() > 0 {
		options.Since = new(since.UTC().Add(-time.Second))
	}
	comments, err := collect(r.Issues.ListCommentsIter(ctx, r.owner, r.name, int(at.Number), options))
	if err != nil {
		return nil, err
	}
	for _, c := range comments {
		all = append(all, commentPost(c))
	}
	if !at.Pull {
		return all, nil
	}
	reviewed, err := r.reviewPosts(ctx, int(at.Number))
	return append(all, reviewed...), err
}

// reviewPosts reads all of a pull request's reviews and their comments, since a comment's own times may be those of
// a draft.
func (r repo) reviewPosts(ctx context.Context, number int) (all []post, _ error) {
	page := gh.ListOptions{PerPage: pageSize}
	newestFirst := &gh.PullRequestListCommentsOptions{Sort: "created", Direction: "desc", ListOptions: page}
	comments, err := collect(r.PullRequests.ListCommentsIter(ctx, r.owner, r.name, number, newestFirst))
	if err != nil {
		return nil, err
	}
	reviews, err := collect(r.PullRequests.ListReviewsIter(ctx, r.owner, r.name, number, &page))
	if err != nil {
		return nil, err
	}
	submitted := map[int64]time.Time{}
	for _, review := range reviews {
		submitted[review.GetID()] = review.GetSubmittedAt().Time
		all = append(all, reviewPost(review))
	}
	slices.SortStableFunc(comments, func(a, b *gh.PullRequestComment) int { return int(a.GetID() - b.GetID()) })
	for _, c := range comments {
		all = append(all, linePost(c, submitted[c.GetPullRequestReviewID()]))
	}
	return all, nil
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
	posts, err := r.posts(ctx, viaOf(in), since.Add(-5*time.Minute))
	if err != nil {
		return "", err
	}
	for _, p := range posts {
		if person(p.author).ID == appID(slug) && body.HasTag(p.body, key) {
			return p.id, nil
		}
	}
	return "", nil
}
