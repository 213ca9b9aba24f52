package gitea

import (
	"context"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/errgroup"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// review is the SDK's, with the time of its last change.
type review struct {
	sdk.PullReview
	Updated time.Time `json:"updated_at"`
}

var verdicts = map[sdk.ReviewStateType]forge.Verdict{
	sdk.ReviewStateComment:        forge.Commented,
	sdk.ReviewStateApproved:       forge.Approved,
	sdk.ReviewStateRequestChanges: forge.ChangesRequested,
}

// submitted is false for a draft, and for a request for a review, which the server lists as one.
func (r review) submitted() bool { return verdicts[r.State] != "" }

// at is when the review was submitted. What the server calls so is when its draft was begun. The submission is a
// review's last change, unless it was dismissed.
func (r review) at() time.Time {
	if r.Dismissed || r.Updated.Before(r.Submitted) {
		return r.Submitted
	}
	return r.Updated
}

// id is that of the comment which shows the review on the timeline.
func (r review) id() chat.MessageID {
	if found := anchor.FindStringSubmatch(r.HTMLURL); found != nil {
		return chat.MessageID(found[1])
	}
	return ""
}

// reviews lists the reviews in every state. The only drafts are the bot's own, unless it administers the server.
func (a *App) reviews(ctx context.Context, t thread) (all []review, _ error) {
	err := eachPaged(ctx, a, t.repo.path("/pulls/%d/reviews?", t.issue.Index), func(r review) bool {
		r.Body = cut(r.Body, len(all))
		all = append(all, r)
		return true
	})
	return all, err
}

func (a *App) reviewTexts(t thread, reviews []review) (all []post) {
	for _, r := range reviews {
		if !r.submitted() || r.id() == "" {
			continue
		}
		p := a.newPost(t, r.id(), r.Reviewer, r.Body)
		p.review = r
		p.At = r.at()
		p.Link = r.HTMLURL
		p.Verdict = verdicts[r.State]
		if r.Dismissed {
			p.Verdict = forge.Commented
		}
		all = append(all, p)
	}
	slices.SortStableFunc(all, olderFirst)
	return all
}

// inReviews lists the reviews' texts and their comments, oldest first.
func (a *App) inReviews(ctx context.Context, t thread) ([]post, error) {
	reviews, err := a.reviews(ctx, t)
	if err != nil {
		return nil, err
	}
	all, err := a.lineComments(ctx, t, reviews)
	all = append(all, a.reviewTexts(t, reviews)...)
	slices.SortStableFunc(all, olderFirst)
	return all, err
}

// Reviews implements surface.Forge.
func (a *App) Reviews(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.Comment], error) {
	t, err := a.threadOf(ctx, pull)
	if err != nil {
		return forge.Page[forge.Comment]{}, err
	}
	reviews, err := a.reviews(ctx, t)
	if err != nil {
		return forge.Page[forge.Comment]{}, surface.RefuseGone(err)
	}
	found := pageOf(a, a.reviewTexts(t, reviews), page)
	if err := a.applyEdits(ctx, t, found.Items); err != nil {
		return forge.Page[forge.Comment]{}, surface.RefuseGone(err)
	}
	err = a.completeReviews(ctx, t, found.Items)
	return commentsOf(found), surface.RefuseGone(err)
}

// completeReviews looks up what the server's lists leave out of the posts in reviews.
func (a *App) completeReviews(ctx context.Context, t thread, posts []post) error {
	if err := a.markOutdated(ctx, t, posts); err != nil {
		return err
	}
	return a.addAttached(ctx, t, posts)
}

// LineComments implements surface.Forge.
func (a *App) LineComments(ctx context.Context, pull forge.Item, page int) (none forge.Page[forge.Comment], _ error) {
	t, err := a.threadOf(ctx, pull)
	if err != nil {
		return none, err
	}
	reviews, err := a.reviews(ctx, t)
	if err != nil {
		return none, surface.RefuseGone(err)
	}
	all, err := a.lineComments(ctx, t, reviews)
	if err != nil {
		return none, surface.RefuseGone(err)
	}
	found := pageOf(a, all, page)
	err = a.completeReviews(ctx, t, found.Items)
	return commentsOf(found), surface.RefuseGone(err)
}

const (
	// readTogether is how many reviews are read at once.
	readTogether = 4
	maxHunk      = 8 << 10
)

// reviewComment is the SDK's, with Forgejo's range: the number of lines after the first.
type reviewComment struct {
	sdk.PullReviewComment
	ExtraLines int `json:"extra_lines_count"`
}

// lineComment is a comment on a line, before its thread is known.
type lineComment struct {
	post
	// blamed is the commit that had last changed the line.
	blamed string
}

// lineComments lists the comments in the submitted reviews, oldest first, or maxItems from the newest reviews. The
// server lists only one review's at a time, and puts a reply made on its pages into the review that it answers, however
// old that is.
func (a *App) lineComments(ctx context.Context, t thread, reviews []review) ([]post, error) {
	found := make([][]lineComment, len(reviews))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readTogether)
	counted := 0
	for i, r := range slices.Backward(reviews) {
		if !r.submitted() || r.CodeCommentsCount == 0 || counted >= maxItems {
			continue
		}
		before := counted
		counted += r.CodeCommentsCount
		group.Go(func() error {
			path := t.repo.path("/pulls/%d/reviews/%d/comments", t.issue.Index, r.ID)
			_, err := each(ctx, a, path, func(c reviewComment) bool {
				c.Body = cut(c.Body, before+len(found[i]))
				found[i] = append(found[i], a.lineComment(t, r, c))
				return before+len(found[i]) < maxItems
			})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := slices.Concat(found...)
	slices.SortFunc(all, func(x, y lineComment) int { return olderFirst(x.post, y.post) })
	return a.intoThreads(t, all), nil
}

func (a *App) lineComment(t thread, in review, c reviewComment) lineComment {
	p := a.newPost(t, commentID(c.ID), c.Reviewer, c.Body)
	p.review = in
	p.Link = c.HTMLURL
	p.At = c.Created
	if in.at().After(p.At) {
		p.At = in.at()
	}
	// The server dates a push that outdates the comment as it does an edit.
	p.edited = c.Updated.After(p.At)
	line := int(max(c.LineNum, c.OldLineNum))
	p.Lines = forge.Lines{Path: c.Path, First: line, Last: line + c.ExtraLines, Old: c.OldLineNum > 0}
	p.Hunk = chat.ClipStart(c.DiffHunk, maxHunk)
	p.Resolved = c.Resolver != nil
	return lineComment{post: p, blamed: c.CommitID}
}

// intoThreads finds each comment's thread, which the server does not store. Its pages show together the comments on
// one line that are in one review, and those that were made while the line stayed the same.
func (a *App) intoThreads(t thread, comments []lineComment) (all []post) {
	roots := map[forge.Lines][]lineComment{}
	for _, c := range comments {
		i := slices.IndexFunc(roots[c.Lines], func(root lineComment) bool {
			return root.review.ID == c.review.ID || root.blamed == c.blamed || c.Lines.Old
		})
		root := c
		if i < 0 {
			roots[c.Lines] = append(roots[c.Lines], c)
		} else {
			root = roots[c.Lines][i]
		}
		to := t.via()
		to.Root = commentNumber(root.ID)
		c.Address = a.address(to)
		c.Thread = root.ID
		c.Hunk = root.Hunk
		c.Resolved = root.Resolved
		c.review = root.review
		all = append(all, c.post)
	}
	return all
}
