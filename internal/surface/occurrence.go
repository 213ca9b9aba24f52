package surface

import (
	"fmt"
	"time"

	"parley/internal/domain/chat"
)

// openingTakes is how long a forge may take to add the labels that something was opened with.
const openingTakes = 10 * time.Second

// ThreadEvent is something that was done to an issue or a pull request, on any forge.
type ThreadEvent struct {
	// In has the thread, its Work, and whoever did it as the Sender.
	In chat.Inbound
	// Key is the same for each delivery of the event. Repository is "owner/name".
	Key, Repository string
	IsPull          bool
	// Action is in GitHub's words.
	Action string
	// Labels has only the label that was added or removed, if that is the event. Age is the thread's, at the time.
	Labels []string
	Age    time.Duration
	// Text is what a person sees of the description.
	Link, Text string
}

// Occurrence is the event as triggers know it.
func (e ThreadEvent) Occurrence() chat.Occurrence {
	m := e.In
	o := chat.Occurrence{
		Kind:       "issue",
		Action:     e.Action,
		Key:        e.Key,
		Repository: e.Repository,
		Branch:     m.Work.Base,
		Labels:     e.Labels,
		Login:      m.Sender.Name,
		Title:      m.Place.Name + ": " + m.Work.Title,
		Post:       m,
	}
	if e.IsPull {
		o.Kind = "pull_request"
	}
	// Each label that something is opened with is an event too, and a trigger that suits several is to fire once.
	if o.Action == "opened" || o.Action == "labeled" && e.Age <= openingTakes {
		o.Key = fmt.Sprint(m.Thread.Channel, "#", m.Thread.ID, " opened by ", m.Sender.ID)
	}
	headline := fmt.Sprintf("%s %s by %s", o.Kind, o.Action, m.Sender.Name)
	o.Post.About = fmt.Sprintf("%s\n%s\n%s\n\n%s", headline, o.Title, e.Link, e.Text)
	return o
}

// PushEvent is a push to a branch, on any forge.
type PushEvent struct {
	// In has the repository, and whoever pushed as the Sender.
	In                                    chat.Inbound
	Key, Repository, Branch, Commit, Link string
	// Commits has the oldest first.
	Commits []PushedCommit
}

// PushedCommit is a commit with the files that it changes.
type PushedCommit struct {
	ID, Message string
	Paths       []string
}

// Occurrence is the push as triggers know it.
func (e PushEvent) Occurrence() chat.Occurrence {
	m := e.In
	o := chat.Occurrence{Kind: "push", Key: e.Key, Repository: e.Repository, Branch: e.Branch, Login: m.Sender.Name}
	o.Title = fmt.Sprintf("%s: a push to %s by %s", e.Repository, e.Branch, m.Sender.Name)
	m.Work.Ref = "refs/heads/" + e.Branch
	m.Work.Commit = e.Commit
	m.About = o.Title + "\n" + e.Link + "\n"
	for _, c := range e.Commits {
		m.About += fmt.Sprintf("\n%.12s %s", c.ID, chat.Clip(c.Message, 200))
		o.Paths = append(o.Paths, c.Paths...)
	}
	o.Post = m
	return o
}
