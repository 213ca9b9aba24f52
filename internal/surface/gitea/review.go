package gitea

import (
	"context"
	"fmt"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

var reviewStates = map[forge.Verdict]sdk.ReviewStateType{
	"":                     sdk.ReviewStateComment,
	forge.Commented:        sdk.ReviewStateComment,
	forge.Approved:         sdk.ReviewStateApproved,
	forge.ChangesRequested: sdk.ReviewStateRequestChanges,
}

// Review implements surface.Forge.
func (a *App) Review(ctx context.Context, pull forge.Item, r forge.NewReview) (string, error) {
	t, err := a.threadOf(ctx, pull)
	if err != nil {
		return "", err
	}
	text := surface.Comment(r.Text)
	if text == "" && len(r.Comments) == 0 && r.Verdict != forge.Approved {
		return "", surface.Refusal("a review needs a text or a comment, unless it approves")
	}
	if link, err := a.findReview(ctx, t, r.Key); link != "" || err != nil {
		return link, surface.RefuseGone(err)
	}
	option := sdk.CreatePullReviewOptions{State: reviewStates[r.Verdict], CommitID: r.Commit, Body: text + body.Tag(r.Key)}
	for _, c := range r.Comments {
		option.Comments = append(option.Comments, placed(c.Lines, commentText(c)+body.Tag("in "+r.Key)))
	}
	made, err := a.submit(ctx, t, option)
	if err != nil {
		return "", surface.RefuseGone(err)
	}
	return made.HTMLURL, nil
}

// findReview gives the link of the app's review with a key, or "".
func (a *App) findReview(ctx context.Context, t thread, key string) (string, error) {
	if key == "" {
		return "", nil
	}
	reviews, err := a.reviews(ctx, t)
	for _, p := range a.reviewTexts(t, reviews) {
		if p.Author.ID == t.self.ID && body.HasTag(p.raw, key) {
			return p.Link, nil
		}
	}
	return "", err
}

// placed puts a comment on the last of its lines, since only the newest Forgejo has ranges.
func placed(lines forge.Lines, text string) sdk.CreatePullReviewComment {
	if lines.Old {
		return sdk.CreatePullReviewComment{Path: lines.Path, Body: text, OldLineNum: int64(lines.Last)}
	}
	return sdk.CreatePullReviewComment{Path: lines.Path, Body: text, NewLineNum: int64(lines.Last)}
}

// commentText spells out what the server cannot draw: the range of lines, and that a block of code is a suggestion.
func commentText(c forge.NewComment) string {
	parts := []string{markdown.Closed(surface.Quiet(c.Body))}
	lines := "this line"
	isRange := c.Lines.First > 0 && c.Lines.First < c.Lines.Last
	if isRange {
		lines = fmt.Sprintf("lines %d to %d", c.Lines.First, c.Lines.Last)
	}
	switch {
	case c.Suggestion != nil && *c.Suggestion == "":
		parts = append(parts, "Suggested: delete "+lines+".")
	case c.Suggestion != nil:
		block := body.Suggestion(*c.Suggestion)
		if isRange {
			// Forgejo would offer to put a suggestion in place of the last line alone.
			block = strings.Replace(block, "suggestion", "", 1)
		}
		parts = append(parts, "Suggested in place of "+lines+":", block)
	case isRange:
		parts = append(parts, "This is about "+lines+".")
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

// submit posts a review. The server adds its comments to the account's draft one by one and then submits that, so what
// a failed try has left there is deleted first.
func (a *App) submit(ctx context.Context, t thread, option sdk.CreatePullReviewOptions) (*sdk.PullReview, error) {
	a.reviewing.Lock()
	defer a.reviewing.Unlock()
	reviews, err := a.reviews(ctx, t)
	if err != nil {
		return nil, err
	}
	client := a.clientFor(ctx, gitFor)
	for _, r := range reviews {
		if r.State != sdk.ReviewStatePending || a.person(t.self, r.Reviewer).ID != t.self.ID {
			continue
		}
		if _, err := client.DeletePullReview(t.repo.owner, t.repo.Name, t.issue.Index, r.ID); err != nil {
			return nil, err
		}
	}
	made, _, err := client.CreatePullReview(t.repo.owner, t.repo.Name, t.issue.Index, option)
	return made, err
}

// Resolve implements surface.Forge.
func (a *App) Resolve(ctx context.Context, pull forge.Item, id chat.MessageID) error {
	t, err := a.threadOf(ctx, pull)
	if err != nil {
		return err
	}
	// The server's call takes a comment of any pull request in the repository.
	comment, found, err := a.rootOf(ctx, t, commentNumber(id))
	if err != nil {
		return surface.RefuseGone(err)
	}
	if !found {
		return surface.Refusal("this pull request has no such review thread")
	}
	_, err = a.client(ctx).ResolvePullReviewComment(t.repo.owner, t.repo.Name, commentNumber(comment.Thread))
	if noRoute(err) {
		return surface.Refusal("this server's version has no call to resolve a thread; reply, and a person can resolve it")
	}
	return surface.RefuseGone(err)
}
