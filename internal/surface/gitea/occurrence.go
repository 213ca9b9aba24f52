package gitea

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// event is something that a person has done to an issue or a pull request.
func (n *arrival) event(t thread, in chat.Inbound, by *sdk.User, action string) surface.ThreadEvent {
	in.Sender = n.app.person(n.self, by)
	return surface.ThreadEvent{
		In: in, Repository: n.repo.FullName, IsPull: t.isPull(), Action: action,
		Link: t.issue.HTMLURL, Text: n.app.opening(t).Body,
	}
}

// happened passes on an event for the triggers, and the description of what has just been opened.
func (d delivery) happened(ctx context.Context, t thread) error {
	if d.Action == "label_updated" {
		return d.labeled(ctx, t, d.inThread(t, d.Pull), time.Now().Add(-clocksDiffer))
	}
	e := d.event(t, d.inThread(t, d.Pull), d.Sender, d.action())
	e.Key = d.key
	e.Labels = labelNames(t.issue.Labels)
	if err := d.sink.Happened(ctx, e.Occurrence()); err != nil {
		return err
	}
	if d.Action == "edited" && d.Changes.Body != nil {
		return d.revised(ctx, t, d.app.opening(t), t.issue.Updated)
	}
	if d.Action != "opened" {
		return nil
	}
	return d.receive(ctx, t, d.app.opening(t))
}

// action is the delivery's, in GitHub's words, so that a trigger is written the same for every forge.
func (d delivery) action() string {
	if d.Action == "synchronized" {
		return "synchronize"
	}
	if d.Pull == nil || d.Changes.Title == nil || draftTitle.MatchString(d.Changes.Title.From) == d.Pull.Draft {
		return d.Action
	}
	if d.Pull.Draft {
		return "converted_to_draft"
	}
	return "ready_for_review"
}

// labeled passes on the labels that have been added or removed since a time. Only the timeline says which they are.
func (n *arrival) labeled(ctx context.Context, t thread, in chat.Inbound, since time.Time) error {
	var entries []timelineEntry
	err := n.app.eachEntry(ctx, t, since, func(entry timelineEntry) bool {
		if entry.Type == "label" && entry.Label != nil {
			entries = append(entries, entry)
		}
		return len(entries) < maxItems
	})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		e := n.event(t, in, entry.User, "unlabeled")
		if entry.Body == "1" {
			e.Action = "labeled"
		}
		e.Key = fmt.Sprint(n.repo.ID, " label ", entry.ID)
		e.Labels = []string{entry.Label.Name}
		e.Age = entry.Created.Sub(t.issue.Created)
		if err := n.sink.Happened(ctx, e.Occurrence()); err != nil {
			return err
		}
	}
	return nil
}

func (d delivery) pushed(ctx context.Context) error {
	branch, isBranch := strings.CutPrefix(d.Ref, "refs/heads/")
	if !isBranch {
		return nil
	}
	if err := d.changed(ctx, forge.Change{Branch: branch}); err != nil {
		return err
	}
	if isZero(d.After) {
		return nil
	}
	push := surface.PushEvent{
		In: d.inRepository(), Key: d.key, Repository: d.repo.FullName, Branch: branch, Commit: d.After, Link: d.CompareURL,
	}
	push.In.Sender = d.app.person(d.self, d.Sender)
	for _, c := range slices.Backward(d.Commits) {
		paths := slices.Concat(c.Added, c.Removed, c.Modified)
		push.Commits = append(push.Commits, surface.PushedCommit{ID: c.ID, Message: c.Message, Paths: paths})
	}
	o := push.Occurrence()
	// A delivery has only the last few commits.
	if d.TotalCommits > len(d.Commits) && !isZero(d.Before) {
		o.Paths = append(o.Paths, d.pushedPaths(ctx)...)
	}
	return d.sink.Happened(ctx, o)
}

func isZero(commit string) bool { return strings.Trim(commit, "0") == "" }

func (d delivery) pushedPaths(ctx context.Context) (paths []string) {
	pushed, _, err := d.app.client(ctx).CompareCommits(d.repo.owner, d.repo.Name, d.Before, d.After)
	if err != nil {
		d.app.env.Log.Warn("a trigger's path is matched against a push's last commits only", "err", err)
		return nil
	}
	for _, c := range pushed.Commits {
		for _, f := range c.Files {
			paths = append(paths, f.Filename)
		}
	}
	return paths
}

// checked tells of a commit whose checks have changed, and of those that have failed. Gitea's event is about one
// status, by an id that its API does not have. Forgejo's is about a whole run of Actions.
func (d delivery) checked(ctx context.Context, commit string, mayHaveFailed bool) error {
	if err := d.changed(ctx, forge.Change{Commit: commit}); err != nil {
		return err
	}
	if !mayHaveFailed {
		return nil
	}
	checks, err := d.app.Checks(ctx, d.app.urlOf(d.repo), commit)
	if err != nil {
		return err
	}
	for _, c := range checks {
		delivered := d.Context == "" || d.Context == c.Name
		if c.State != forge.Failed || c.Own || !delivered {
			continue
		}
		o := chat.Occurrence{
			Kind: chat.FailedCheck, Key: fmt.Sprint(d.repo.ID, " ", commit, " ", c.ID),
			Repository: d.repo.FullName, Check: c.Name, Post: d.inRepository(),
		}
		o.Post.Work.Commit = commit
		if err := d.sink.Happened(ctx, o); err != nil {
			return err
		}
	}
	return nil
}
