package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// Fits implements surface.Surface.
func (*App) Fits(text string) bool { return body.Fits(text) }

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	r, err := a.client(ctx, repoOf(to), toTalk)
	if err != nil {
		return "", err
	}
	at := viaOf(to)
	text := surface.Comment(v) + body.Tag(key)
	if at.Root != 0 {
		id, err := r.reply(ctx, at, text)
		// A review thread that is gone is answered on the timeline.
		if !isGone(err) {
			return id, err
		}
	}
	posted, _, err := r.Issues.CreateComment(ctx, r.owner, r.name, int(at.Number), gh.IssueCommentRequest{Body: text})
	if err != nil {
		return "", err
	}
	return messageID(issueComment, posted.GetID()), nil
}

// reply uses a route that go-github lacks. It is the one that answers 404 when the thread is gone.
func (r repo) reply(ctx context.Context, at via, text string) (chat.MessageID, error) {
	path := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%d/replies", r.owner, r.name, at.Number, at.Root)
	request, err := r.NewRequest(ctx, "POST", path, gh.PullRequestComment{Body: &text})
	if err != nil {
		return "", err
	}
	var posted gh.PullRequestComment
	if _, err := r.Do(request, &posted); err != nil {
		return "", err
	}
	return messageID(reviewComment, posted.GetID()), nil
}

// Edit implements surface.Editor.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	r, err := a.client(ctx, repoOf(in), toTalk)
	if err != nil {
		return err
	}
	text := surface.Comment(v)
	switch kind, number := splitID(id); kind {
	case issueComment:
		_, _, err = r.Issues.UpdateComment(ctx, r.owner, r.name, number, gh.IssueCommentRequest{Body: text})
	case reviewComment:
		change := gh.UpdatePullRequestCommentRequest{Body: text}
		_, _, err = r.PullRequests.UpdateComment(ctx, r.owner, r.name, number, change)
	default:
		err = surface.Refusal("only a comment can be edited")
	}
	return err
}

// SetStatus implements surface.StatusIndicator, with a reaction.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, activity string) error {
	r, err := a.client(ctx, repoOf(m.Address), toTalk)
	if err != nil {
		return err
	}
	reaction, up := a.reactions.Load(m.ID)
	if !up {
		// Adding a reaction also finds the one that a crash left behind.
		reaction, err = r.react(ctx, m)
		if err != nil {
			return err
		}
		a.reactions.Store(m.ID, reaction)
	}
	if activity != "" {
		return nil
	}
	a.reactions.Delete(m.ID)
	return r.unreact(ctx, m, reaction.(int64))
}

// react marks a message. A review takes no reaction, so its pull request stands in.
func (r repo) react(ctx context.Context, m chat.Inbound) (id int64, err error) {
	const eyes = "eyes"
	var added *gh.Reaction
	switch kind, number := splitID(m.ID); kind {
	case issueComment:
		added, _, err = r.Reactions.CreateIssueCommentReaction(ctx, r.owner, r.name, number, eyes)
	case reviewComment:
		added, _, err = r.Reactions.CreatePullRequestCommentReaction(ctx, r.owner, r.name, number, eyes)
	default:
		added, _, err = r.Reactions.CreateIssueReaction(ctx, r.owner, r.name, int(viaOf(m.Address).Number), eyes)
	}
	return added.GetID(), err
}

func (r repo) unreact(ctx context.Context, m chat.Inbound, id int64) (err error) {
	switch kind, number := splitID(m.ID); kind {
	case issueComment:
		_, err = r.Reactions.DeleteIssueCommentReaction(ctx, r.owner, r.name, number, id)
	case reviewComment:
		_, err = r.Reactions.DeletePullRequestCommentReaction(ctx, r.owner, r.name, number, id)
	default:
		_, err = r.Reactions.DeleteIssueReaction(ctx, r.owner, r.name, int(viaOf(m.Address).Number), id)
	}
	return err
}

// Person implements surface.Directory. A member is someone who can write to the repository.
func (a *App) Person(ctx context.Context, in chat.Address, who chat.Person) (_ chat.Person, err error) {
	if slug, ok := strings.CutPrefix(string(who.ID), "app/"); ok || who.Name == "" {
		return chat.Person{ID: who.ID, Name: cmp.Or(who.Name, slug), Bot: ok}, nil
	}
	who.Member, err = a.writers.Get(fmt.Sprint(repoOf(in), who.ID), 5*time.Minute, func() (bool, error) {
		return a.canWrite(ctx, repoOf(in), who)
	})
	return who, err
}

func (a *App) canWrite(ctx context.Context, in repoRef, who chat.Person) (bool, error) {
	r, err := a.client(ctx, in, toTalk)
	if err != nil {
		return false, err
	}
	level, _, err := r.Repositories.GetPermissionLevel(ctx, r.owner, r.name, url.PathEscape(who.Name))
	if isGone(err) {
		return false, nil
	}
	// A login can pass to someone else.
	writes := slices.Contains([]string{"write", "admin"}, level.GetPermission())
	return writes && person(level.GetUser()).ID == who.ID, err
}

// Complete implements surface.Completer. A comment on a pull request's timeline does not say where its head is.
func (a *App) Complete(ctx context.Context, m *chat.Inbound) error {
	at := viaOf(m.Address)
	if !at.Pull || m.Work.Commit != "" {
		return nil
	}
	r, err := a.client(ctx, repoOf(m.Address), toTalk)
	if err != nil {
		return err
	}
	pull, _, err := r.PullRequests.Get(ctx, r.owner, r.name, int(at.Number))
	if err != nil {
		return err
	}
	readPull(&m.Work, pull)
	return nil
}

// Paths implements surface.Completer.
func (a *App) Paths(ctx context.Context, o chat.Occurrence) (paths []string, _ error) {
	at := viaOf(o.Post.Address)
	if !at.Pull {
		return o.Paths, nil
	}
	r, err := a.client(ctx, repoOf(o.Post.Address), toTalk)
	if err != nil {
		return nil, err
	}
	files := r.PullRequests.ListFilesIter(ctx, r.owner, r.name, int(at.Number), &gh.ListOptions{PerPage: pageSize})
	for file, err := range files {
		if err != nil {
			return nil, err
		}
		paths = append(paths, file.GetFilename())
	}
	return paths, nil
}

var anchor = regexp.MustCompile(
	`/(?:issues|pull)/\d+[^#]*#((?:issuecomment-|discussion_r|pullrequestreview-|issue-)\d+)$`)

// ParseLink implements surface.Linker.
func (*App) ParseLink(link string) (channel string, id chat.MessageID, ok bool) {
	m := anchor.FindStringSubmatch(link)
	if m == nil {
		return "", "", false
	}
	return "", chat.MessageID(m[1]), true
}

// Link implements surface.Linker. GitHub leads on from an issue's address to a pull request's.
func (a *App) Link(_ chat.Thread, place string) string {
	return a.URL + "/" + strings.Replace(place, "#", "/issues/", 1)
}
