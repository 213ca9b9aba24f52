package gitea

import (
	"context"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
)

// timelineEntry has the fields that are read of a timeline. The SDK's type cannot hold an entry that has a label.
type timelineEntry struct {
	ID   int64  `json:"id"`
	Type string `json:"type"`
	// Body is a review's text, the reason for dismissing one, or "1" for a label that was added.
	Body    string     `json:"body"`
	Review  int64      `json:"review_id"`
	User    *sdk.User  `json:"user"`
	Label   *sdk.Label `json:"label"`
	Created time.Time  `json:"created_at"`
}

// eachEntry reads the timeline's entries that have changed since a time. The server sends them all in one answer.
func (a *App) eachEntry(ctx context.Context, t thread, since time.Time, take func(timelineEntry) bool) error {
	_, err := each(ctx, a, t.repo.path("/issues/%d/timeline?%s", t.issue.Index, sinceQuery(since)), take)
	return err
}

// applyEdits gives reviews their present texts, which only the timeline has. The list of reviews keeps each text as it
// was submitted, and that is the one that counts as a request.
func (a *App) applyEdits(ctx context.Context, t thread, posts []post) error {
	places := map[chat.MessageID]int{}
	var begun []time.Time
	for i, p := range posts {
		if p.Verdict != "" {
			places[p.ID] = i
			begun = append(begun, p.review.Submitted)
		}
	}
	if len(places) == 0 {
		return nil
	}
	return a.eachEntry(ctx, t, slices.MinFunc(begun, time.Time.Compare), func(entry timelineEntry) bool {
		if i, isReview := places[commentID(entry.ID)]; isReview {
			a.setText(t, &posts[i], cut(entry.Body, i))
		}
		return true
	})
}

// dismissals gives the reasons for which any of these posts' reviews were dismissed, which only the timeline has.
func (a *App) dismissals(ctx context.Context, t thread, posts []post) (all []post, _ error) {
	reviewers := map[int64]chat.Person{}
	for _, p := range posts {
		if p.Verdict != "" && p.review.Dismissed {
			reviewers[p.review.ID] = p.Author
		}
	}
	if len(reviewers) == 0 {
		return nil, nil
	}
	err := a.eachEntry(ctx, t, time.Time{}, func(entry timelineEntry) bool {
		if reviewer, known := reviewers[entry.Review]; known && entry.Type == "dismiss_review" {
			p := a.newPost(t, commentID(entry.ID), entry.User, cut(entry.Body, len(all)))
			p.At = entry.Created
			p.about = forge.AboutDismissal(reviewer.Name)
			all = append(all, p)
		}
		return len(all) < maxItems
	})
	return all, err
}
