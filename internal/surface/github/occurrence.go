package github

import (
	"context"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// subject is an issue or a pull request that something has happened to.
type subject struct {
	isPull    bool
	link      string
	in        chat.Inbound
	opening   post
	updatedAt time.Time
	labels    []*gh.Label
	// label is the one that the event adds or removes.
	label *gh.Label
}

func (d arrival) issue(ctx context.Context, e *gh.IssuesEvent) error {
	if d.Changes.OldIssue != nil {
		// What it asks for was asked in the repository that it has come from.
		return nil
	}
	issue := e.GetIssue()
	return d.happened(ctx, subject{
		link: issue.GetHTMLURL(), in: d.onIssue(issue), opening: issuePost(issue),
		updatedAt: issue.GetUpdatedAt().Time, labels: issue.GetLabels(), label: e.Label,
	})
}

func (d arrival) pullRequest(ctx context.Context, e *gh.PullRequestEvent) error {
	pull := e.GetPullRequest()
	if err := d.changed(ctx, forge.Change{Number: int64(pull.GetNumber())}); err != nil {
		return err
	}
	return d.happened(ctx, subject{
		isPull: true, link: pull.GetHTMLURL(), in: d.onPull(pull), opening: pullPost(pull),
		updatedAt: pull.GetUpdatedAt().Time, labels: pull.GetLabels(), label: e.Label,
	})
}

// happened passes on an event for the triggers, and the description of what has just been opened.
func (d arrival) happened(ctx context.Context, s subject) error {
	if err := d.sink.Happened(ctx, d.occurrence(s)); err != nil {
		return err
	}
	if d.Action == "deleted" || d.Action == "edited" && d.Changes.Body != nil {
		s.opening.updatedAt = s.updatedAt
		return d.revised(ctx, s.in, s.opening)
	}
	if d.Action != "opened" {
		return nil
	}
	return d.posted(ctx, s.in, s.opening)
}

func (d arrival) occurrence(s subject) chat.Occurrence {
	e := surface.ThreadEvent{
		In: s.in, Key: d.key, Repository: d.Repository.FullName, IsPull: s.isPull, Action: d.Action,
		Age: s.updatedAt.Sub(s.opening.at), Link: s.link, Text: body.Shown(s.opening.body),
	}
	if s.label != nil {
		s.labels = []*gh.Label{s.label}
	}
	for _, label := range s.labels {
		e.Labels = append(e.Labels, label.GetName())
	}
	return e.Occurrence()
}

func (d arrival) push(ctx context.Context, e *gh.PushEvent) error {
	branch, isBranch := strings.CutPrefix(e.GetRef(), "refs/heads/")
	if !isBranch {
		return nil
	}
	if err := d.changed(ctx, forge.Change{Branch: branch}); err != nil {
		return err
	}
	if e.GetDeleted() {
		return nil
	}
	push := surface.PushEvent{
		In: d.inRepository(), Key: d.key, Repository: d.Repository.FullName,
		Branch: branch, Commit: e.GetAfter(), Link: e.GetCompare(),
	}
	for _, c := range e.Commits {
		paths := slices.Concat(c.GetAdded(), c.GetRemoved(), c.GetModified())
		push.Commits = append(push.Commits, surface.PushedCommit{ID: c.GetID(), Message: c.GetMessage(), Paths: paths})
	}
	return d.sink.Happened(ctx, push.Occurrence())
}
