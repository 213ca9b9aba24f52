package gitea

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// Fits implements surface.Surface. The server takes any size, but Find must read a post to its end.
func (*App) Fits(text string) bool { return body.Fits(text) }

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	t, err := a.threadAt(ctx, to)
	if err != nil {
		return "", err
	}
	text := surface.Comment(v) + body.Tag(key)
	root, inReview, err := a.rootOf(ctx, t, viaOf(to).Root)
	if err != nil {
		return "", err
	}
	if inReview {
		return a.reply(ctx, t, root, text)
	}
	// A review thread that is gone is answered on the timeline.
	option := sdk.CreateIssueCommentOption{Body: text}
	made, _, err := a.client(ctx).CreateIssueComment(t.repo.owner, t.repo.Name, t.issue.Index, option)
	if err != nil {
		return "", err
	}
	return commentID(made.ID), nil
}

// rootOf finds the comment that begins a review thread.
func (a *App) rootOf(ctx context.Context, t thread, id int64) (root post, found bool, _ error) {
	if id == 0 {
		return root, false, nil
	}
	reviews, err := a.reviews(ctx, t)
	if err != nil {
		return root, false, err
	}
	all, err := a.lineComments(ctx, t, reviews)
	i := slices.IndexFunc(all, func(p post) bool { return p.ID == commentID(id) })
	if i < 0 {
		return root, false, err
	}
	return all[i], true, nil
}

// reply adds to a review thread. Only the servers' newest versions have a call for that.
func (a *App) reply(ctx context.Context, t thread, root post, text string) (chat.MessageID, error) {
	made, _, err := a.client(ctx).CreatePullReviewCommentReply(t.repo.owner, t.repo.Name, t.issue.Index,
		commentNumber(root.ID), sdk.CreatePullReviewCommentReplyOptions{Body: text})
	switch {
	case err == nil:
		return commentID(made.ID), nil
	case !noRoute(err):
		return "", err
	case a.On == Forgejo:
		return a.addToReview(ctx, t, root, text)
	}
	return a.replyAsReview(ctx, t, root, text)
}

// addToReview replies as Forgejo's pages do, with a comment on the same lines in the same review.
func (a *App) addToReview(ctx context.Context, t thread, root post, text string) (chat.MessageID, error) {
	firstLine := root.Lines
	firstLine.Last = firstLine.First
	comment := struct {
		sdk.CreatePullReviewComment
		ExtraLines int `json:"extra_lines_count"`
	}{placed(firstLine, text), root.Lines.Last - root.Lines.First}
	made, err := a.env.Do(ctx, surface.Call{
		Name: "reply", Method: http.MethodPost, Authorization: "token " + a.Token, Body: surface.JSON(comment),
		URL: a.URL + t.repo.path("/pulls/%d/reviews/%d/comments", t.issue.Index, root.review.ID),
	})
	if err != nil {
		return "", err
	}
	return commentID(made.Get("id").Int()), nil
}

// replyAsReview posts a review of one comment on the same line of the same commit, which Gitea shows in that thread.
func (a *App) replyAsReview(ctx context.Context, t thread, root post, text string) (chat.MessageID, error) {
	comment := placed(root.Lines, text)
	submitted, err := a.submit(ctx, t, sdk.CreatePullReviewOptions{
		State: sdk.ReviewStateComment, CommitID: root.review.CommitID, Comments: []sdk.CreatePullReviewComment{comment},
	})
	if err != nil {
		return "", err
	}
	comments, _, err := a.client(ctx).ListPullReviewComments(t.repo.owner, t.repo.Name, t.issue.Index, submitted.ID)
	if err != nil {
		// The reply has landed, so the caller must look for it before it tries again.
		return "", errors.New("read the reply back: " + err.Error())
	}
	if len(comments) == 0 {
		return "", surface.Refusal("the reply was deleted")
	}
	return commentID(comments[0].ID), nil
}

// Edit implements surface.Editor. The one call serves comments on lines too.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	r, err := a.repoByID(ctx, viaOf(in).Repo)
	if err != nil {
		return err
	}
	option := sdk.EditIssueCommentOption{Body: surface.Comment(v) + body.Tag(string(id))}
	_, resp, err := a.client(ctx).EditIssueComment(r.owner, r.Name, commentNumber(id), option)
	if resp != nil && resp.StatusCode == http.StatusNoContent {
		return &surface.Error{Fault: surface.Gone, Err: errors.New("that comment cannot be edited")}
	}
	return err
}

// SetStatus implements surface.StatusIndicator, with a reaction.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, activity string) error {
	const eyes = "eyes"
	at := viaOf(m.Address)
	r, err := a.repoByID(ctx, at.Repo)
	if err != nil {
		return err
	}
	client := a.client(ctx)
	switch comment := commentNumber(m.ID); {
	case comment == 0 && activity == "":
		_, err = client.DeleteIssueReaction(r.owner, r.Name, at.Number, eyes)
	case comment == 0:
		_, _, err = client.PostIssueReaction(r.owner, r.Name, at.Number, eyes)
	case activity == "":
		_, err = client.DeleteIssueCommentReaction(r.owner, r.Name, comment, eyes)
	default:
		_, _, err = client.PostIssueCommentReaction(r.owner, r.Name, comment, eyes)
	}
	return err
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error) {
	t, err := a.threadAt(ctx, in)
	if err != nil {
		return "", err
	}
	posts, err := a.postsSince(ctx, t, since.Add(-clocksDiffer))
	for _, p := range posts {
		if p.Author.ID == t.self.ID && body.HasTag(p.raw, key) {
			return p.ID, nil
		}
	}
	return "", err
}
