package github

import (
	"context"
	"slices"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

type commentPage = forge.Page[forge.Comment]

// discussion reads what has been said on one issue or pull request.
type discussion struct {
	repo
	number  int
	isPull  bool
	app     body.App
	filesOf func(chat.Address, post) []chat.File
}

func (a *App) discussionOn(ctx context.Context, item forge.Item, isPull bool) (discussion, error) {
	slug, err := a.self(ctx)
	if err != nil {
		return discussion{}, err
	}
	r, err := a.clientAt(ctx, item.Repository, toTalk)
	return discussion{repo: r, number: int(item.Number), isPull: isPull, app: mentionable(slug), filesOf: a.filesOf}, err
}

// comment has what every kind of comment has.
func (d discussion) comment(p post, link string) forge.Comment {
	to := addressOf(d.id, via{Repo: d.owner + "/" + d.name, Number: int64(d.number), Pull: d.isPull, Root: p.root})
	return forge.Comment{
		ID: p.id, Author: person(p.author), Body: body.Shown(p.body), Link: link, At: p.at,
		MentionsApp: d.app.MentionedIn(p.body), Address: to, Files: d.filesOf(to, p),
	}
}

// Comments implements surface.ForgeReader.
func (a *App) Comments(ctx context.Context, item forge.Item, page int) (commentPage, error) {
	d, err := a.discussionOn(ctx, item, false)
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	issue, _, err := d.Issues.Get(ctx, d.owner, d.name, d.number)
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	d.isPull = issue.IsPullRequest()
	options := &gh.IssueListCommentsOptions{ListOptions: onPage(page)}
	comments, resp, err := d.Issues.ListComments(ctx, d.owner, d.name, d.number, options)
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	return pageOf(comments, resp, func(c *gh.IssueComment) forge.Comment {
		return d.comment(commentPost(c), c.GetHTMLURL())
	}), nil
}

// Reviews implements surface.ForgeReader.
func (a *App) Reviews(ctx context.Context, pull forge.Item, page int) (commentPage, error) {
	d, err := a.discussionOn(ctx, pull, true)
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	reviews, resp, err := d.PullRequests.ListReviews(ctx, d.owner, d.name, d.number, new(onPage(page)))
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	return pageOf(slices.DeleteFunc(reviews, isPending), resp, func(r *gh.PullRequestReview) forge.Comment {
		comment := d.comment(reviewPost(r), r.GetHTMLURL())
		comment.Verdict = verdictOf(r)
		return comment
	}), nil
}

// isPending reports whether a review is a draft that only its author sees.
func isPending(r *gh.PullRequestReview) bool { return r.GetState() == "PENDING" }

// LineComments implements surface.ForgeReader.
func (a *App) LineComments(ctx context.Context, pull forge.Item, page int) (commentPage, error) {
	d, err := a.discussionOn(ctx, pull, true)
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	options := &gh.PullRequestListCommentsOptions{Sort: "created", Direction: "asc", ListOptions: onPage(page)}
	comments, resp, err := d.PullRequests.ListComments(ctx, d.owner, d.name, d.number, options)
	if err != nil || len(comments) == 0 {
		return commentPage{}, surface.RefuseGone(err)
	}
	reviews, err := d.reviewStates(ctx)
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	threads, err := d.reviewThreads(ctx, d.number)
	if err != nil {
		return commentPage{}, surface.RefuseGone(err)
	}
	comments = slices.DeleteFunc(comments, func(c *gh.PullRequestComment) bool {
		return isPending(reviews[c.GetPullRequestReviewID()])
	})
	return pageOf(comments, resp, func(c *gh.PullRequestComment) forge.Comment {
		p := linePost(c, reviews[c.GetPullRequestReviewID()].GetSubmittedAt().Time)
		comment := d.comment(p, c.GetHTMLURL())
		comment.Thread = messageID(reviewComment, p.root)
		comment.Lines, comment.Outdated = linesOf(c)
		comment.Hunk = c.GetDiffHunk()
		comment.Resolved = threads[comment.Thread].resolved
		return comment
	}), nil
}

// reviewStates gives the state and the time of each review, by its id.
func (d discussion) reviewStates(ctx context.Context) (map[int64]*gh.PullRequestReview, error) {
	states := map[int64]*gh.PullRequestReview{}
	for r, err := range d.PullRequests.ListReviewsIter(ctx, d.owner, d.name, d.number, new(onPage(1))) {
		if err != nil {
			return nil, err
		}
		states[r.GetID()] = &gh.PullRequestReview{State: r.State, SubmittedAt: r.SubmittedAt}
	}
	return states, nil
}
