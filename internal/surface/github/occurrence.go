package github

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface/body"
)

// openingTakes is how long GitHub may take to add the labels that something was opened with.
const openingTakes = 10 * time.Second

// subject is an issue or a pull request that something has happened to.
type subject struct {
	// kind is what triggers call it.
	kind, link string
	in         chat.Inbound
	opening    post
	updatedAt  time.Time
	labels     []*gh.Label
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
		kind: "issue", link: issue.GetHTMLURL(), in: d.onIssue(issue), opening: issuePost(issue),
		updatedAt: issue.GetUpdatedAt().Time, labels: issue.GetLabels(), label: e.Label,
	})
}

func (d arrival) pullRequest(ctx context.Context, e *gh.PullRequestEvent) error {
	pull := e.GetPullRequest()
	if err := d.changed(ctx, forge.Change{Number: int64(pull.GetNumber())}); err != nil {
		return err
	}
	return d.happened(ctx, subject{
		kind: "pull_request", link: pull.GetHTMLURL(), in: d.onPull(pull), opening: pullPost(pull),
		updatedAt: pull.GetUpdatedAt().Time, labels: pull.GetLabels(), label: e.Label,
	})
}

// happened passes on an event for the triggers, and the description of what has just been opened.
func (d arrival) happened(ctx context.Context, s subject) error {
	if err := d.sink.Happened(ctx, d.occurrence(s)); err != nil {
		return err
	}
	if d.Action != "opened" {
		return nil
	}
	return d.posted(ctx, s.in, s.opening)
}

func (d arrival) occurrence(s subject) chat.Occurrence {
	m := s.in
	o := chat.Occurrence{
		Kind:       s.kind,
		Action:     d.Action,
		Key:        d.key,
		Repository: d.Repository.FullName,
		Branch:     m.Work.Base,
		Login:      m.Sender.Name,
		Title:      m.Place.Name + ": " + m.Work.Title,
		Post:       m,
	}
	// Each label that something is opened with is an event too, and a trigger that suits several is to fire once.
	age := s.updatedAt.Sub(s.opening.at)
	if o.Action == "opened" || o.Action == "labeled" && age <= openingTakes {
		o.Key = fmt.Sprint(m.Thread.Channel, "#", m.Thread.ID, " opened by ", m.Sender.ID)
	}
	// Only the label that was added counts for that action.
	if s.label != nil {
		s.labels = []*gh.Label{s.label}
	}
	for _, label := range s.labels {
		o.Labels = append(o.Labels, label.GetName())
	}
	headline := fmt.Sprintf("%s %s by %s", o.Kind, o.Action, m.Sender.Name)
	o.Post.About = fmt.Sprintf("%s\n%s\n%s\n\n%s", headline, o.Title, s.link, body.Shown(s.opening.body))
	return o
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
	m := d.inRepository()
	repo := d.Repository.FullName
	o := chat.Occurrence{Kind: "push", Key: d.key, Repository: repo, Branch: branch, Login: m.Sender.Name}
	o.Title = fmt.Sprintf("%s: a push to %s by %s", repo, branch, m.Sender.Name)
	m.Work.Ref = e.GetRef()
	m.Work.Commit = e.GetAfter()
	m.About = o.Title + "\n" + e.GetCompare() + "\n"
	for _, c := range e.Commits {
		m.About += fmt.Sprintf("\n%.12s %s", c.GetID(), chat.Clip(c.GetMessage(), 200))
		o.Paths = append(o.Paths, slices.Concat(c.GetAdded(), c.GetRemoved(), c.GetModified())...)
	}
	o.Post = m
	return d.sink.Happened(ctx, o)
}
