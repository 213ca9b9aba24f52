package github

import (
	"context"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// Review implements surface.ForgeWriter.
func (a *App) Review(ctx context.Context, pull forge.Item, r forge.NewReview) (string, error) {
	request, err := reviewRequest(r)
	if err != nil {
		return "", err
	}
	d, err := a.discussionOn(ctx, pull, true)
	if err != nil {
		return "", surface.RefuseGone(err)
	}
	earlier, err := d.ownReview(ctx, r.Key)
	if err != nil || earlier != nil {
		return earlier.GetHTMLURL(), surface.RefuseGone(err)
	}
	posted, _, err := d.PullRequests.CreateReview(ctx, d.owner, d.name, d.number, request)
	return posted.GetHTMLURL(), surface.RefuseGone(err)
}

// ownReview finds the review that the app has posted with a key, or gives nil.
func (d discussion) ownReview(ctx context.Context, key string) (*gh.PullRequestReview, error) {
	if key == "" {
		return nil, nil
	}
	for r, err := range d.PullRequests.ListReviewsIter(ctx, d.owner, d.name, d.number, new(onPage(1))) {
		if err != nil {
			return nil, err
		}
		if person(r.User).ID == d.app.ID && body.HasTag(r.GetBody(), key) {
			return r, nil
		}
	}
	return nil, nil
}

func reviewRequest(r forge.NewReview) (*gh.PullRequestReviewRequest, error) {
	text := surface.Comment(r.Text)
	if r.Key != "" {
		text += body.Tag(r.Key)
	}
	// A review without an event would stay a draft.
	event := "COMMENT"
	switch r.Verdict {
	case forge.Approved:
		event = "APPROVE"
	case forge.ChangesRequested:
		event = "REQUEST_CHANGES"
	case forge.Commented:
	}
	request := &gh.PullRequestReviewRequest{CommitID: optional(r.Commit), Body: optional(text), Event: &event}
	for _, c := range r.Comments {
		if c.Lines.Last == 0 {
			return nil, surface.Refusal("a comment in a review must name lines of " + c.Lines.Path)
		}
		request.Comments = append(request.Comments, draftOf(c))
	}
	return request, nil
}

func draftOf(c forge.NewComment) *gh.DraftReviewComment {
	text := markdown.Closed(surface.Quiet(c.Body))
	if c.Suggestion != nil {
		text = strings.TrimLeft(text+"\n\n"+body.Suggestion(*c.Suggestion), "\n")
	}
	side := "RIGHT"
	if c.Lines.Old {
		side = "LEFT"
	}
	draft := &gh.DraftReviewComment{Path: &c.Lines.Path, Body: &text, Line: &c.Lines.Last, Side: &side}
	// GitHub refuses a range of one line.
	if c.Lines.First != 0 && c.Lines.First != c.Lines.Last {
		draft.StartLine = &c.Lines.First
		draft.StartSide = &side
	}
	return draft
}

// Resolve implements surface.ForgeWriter.
func (a *App) Resolve(ctx context.Context, pull forge.Item, thread chat.MessageID) error {
	r, err := a.clientAt(ctx, pull.Repository, toManage)
	if err != nil {
		return surface.RefuseGone(err)
	}
	threads, err := r.reviewThreads(ctx, int(pull.Number))
	if err != nil {
		return surface.RefuseGone(err)
	}
	found, ok := threads[thread]
	if !ok {
		return surface.Refusal("the pull request has no review thread " + chat.Clip(string(thread), 60))
	}
	if found.resolved {
		return nil
	}
	return surface.RefuseGone(r.mutate(ctx, resolveMutation, found.node))
}
