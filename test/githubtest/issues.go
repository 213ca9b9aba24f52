package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	st "parley/test/surfacetest"
)

// Issue is a pull request if it has a Branch.
type Issue struct {
	Number int
	By     User
	// An empty Title is "A title".
	Title, Body string
	Labels      []string

	// An empty Base is the default branch.
	Branch, Base string
	// Commit is the head. If Open is given none, it takes the branch's tip. If there is no such branch, or if Files is
	// set, it makes a commit on Base that changes Files.
	Commit      string
	Files       []string
	Fork, Draft bool
	// Blocked is set while a branch's protection refuses the merge.
	Blocked bool

	repo               *Repo
	createdAt, updated time.Time
	closed, deleted    bool
	// movedTo is what a transfer has made of it.
	movedTo *Issue
	// baseCommit moves only with the head, as on GitHub, where it falls behind the base's tip.
	baseCommit  string
	mergeCommit string
	mergedBy    User
	// mergeAsked is set once a call has started the test merge of the present tips.
	mergeAsked bool
}

func (r *Repo) issue(number int) *Issue {
	if number < 1 || number > len(r.issues) {
		return nil
	}
	return r.issues[number-1]
}

func (i *Issue) isPull() bool { return i.Branch != "" }

func (i *Issue) state() string {
	if i.closed {
		return "closed"
	}
	return "open"
}

func (i *Issue) link() string {
	if i.isPull() {
		return fmt.Sprint(i.repo.link(), "/pull/", i.Number)
	}
	return fmt.Sprint(i.repo.link(), "/issues/", i.Number)
}

func (i *Issue) common(id int) json.RawMessage {
	labels := mapped(i.Labels, func(name string) json.RawMessage { return st.JSON(`{"name":%s}`, name) })
	return st.JSON(`{"id":%s,"number":%s,"title":%s,"state":%s,"user":%s,"body":%s,"html_url":%s,"created_at":%s,
		"updated_at":%s,"labels":%s}`, id+100_000*(i.repo.id-7), i.Number, i.Title, i.state(), userJSON(i.By),
		orNull(i.Body), i.link(), i.createdAt, i.updated, labels)
}

func (i *Issue) mergedAt() *time.Time {
	if i.mergeCommit == "" {
		return nil
	}
	return &i.updated
}

func (i *Issue) asIssue() json.RawMessage {
	issue := joined(i.common(1000+i.Number), st.JSON(`{"repository_url":%s}`, i.repo.hub.URL+"/repos/"+i.repo.fullName))
	if !i.isPull() {
		return issue
	}
	return joined(issue, st.JSON(`{"draft":%s,"pull_request":{"html_url":%s,"merged_at":%s}}`,
		i.Draft, i.link(), i.mergedAt()))
}

// tell queues an issues or a pull_request event.
func (i *Issue) tell(by User, what string, more ...json.RawMessage) {
	i.updated = now()
	if i.isPull() {
		subject := st.JSON(`{"number":%s,"pull_request":%s}`, i.Number, i.inFull(nil))
		i.repo.emit("pull_request", by, action(what), subject, joined(more...))
		return
	}
	i.repo.emit("issues", by, action(what), st.JSON(`{"issue":%s}`, i.asIssue()), joined(more...))
}

// Open opens an issue or a pull request, and returns its number.
func (r *Repo) Open(i Issue) int {
	files := r.changed(i.Files)
	r.hub.act(func() {
		if i.isPull() {
			r.placeHead(&i, files)
		}
		r.open(&i)
	})
	return i.Number
}

func (r *Repo) open(i *Issue) {
	i.repo = r
	i.Number = len(r.issues) + 1
	i.Title = cmp.Or(i.Title, "A title")
	i.Labels = slices.Clone(i.Labels)
	i.createdAt = now()
	r.issues = append(r.issues, i)
	if i.isPull() {
		i.setHead(i.Commit)
	}
	i.tell(i.By, "opened")
	for _, label := range i.Labels {
		i.tell(i.By, "labeled", st.JSON(`{"label":{"name":%s}}`, label))
	}
}

// Label gives an issue or a pull request a label.
func (r *Repo) Label(by User, number int, label string) {
	r.hub.act(func() {
		i := r.issue(number)
		if !slices.Contains(i.Labels, label) {
			i.Labels = append(i.Labels, label)
		}
		i.tell(by, "labeled", st.JSON(`{"label":{"name":%s}}`, label))
	})
}

// Retitle gives an issue or a pull request another title.
func (r *Repo) Retitle(by User, number int, title string) {
	r.hub.act(func() {
		i := r.issue(number)
		changes := st.JSON(`{"changes":{"title":{"from":%s}}}`, i.Title)
		i.Title = title
		i.tell(by, "edited", changes)
	})
}

// SetClosed closes or reopens an issue or a pull request.
func (r *Repo) SetClosed(by User, number int, closed bool) {
	r.hub.act(func() { r.issue(number).setClosed(by, closed) })
}

func (i *Issue) setClosed(by User, closed bool) {
	if i.closed == closed {
		return
	}
	i.closed = closed
	if closed {
		i.tell(by, "closed")
		return
	}
	i.tell(by, "reopened")
}

// DeleteIssue deletes an issue, which is then answered with 410.
func (r *Repo) DeleteIssue(by User, number int) {
	r.hub.act(func() {
		r.issue(number).deleted = true
		r.issue(number).tell(by, "deleted")
	})
}

// Numbered gives an issue or a pull request as it stands.
func (r *Repo) Numbered(number int) (i Issue) {
	r.hub.With(func() { i = *r.issue(number) })
	return i
}

func (i *Issue) hasLabel(name string) bool {
	return slices.ContainsFunc(i.Labels, func(label string) bool { return strings.EqualFold(label, name) })
}

// listed picks by the parameters that the lists of issues and of pull requests share.
func listed(c call, fits func(*Issue) bool) []*Issue {
	state := cmp.Or(c.query("state"), "open")
	all := where(c.repo.issues, func(i *Issue) bool {
		return !i.deleted && (state == "all" || state == i.state()) && fits(i)
	})
	return ordered(all, c.query("sort"), c.query("direction"))
}

// ordered takes the oldest first, and gives the newest first unless direction is asc.
func ordered(all []*Issue, sort, direction string) []*Issue {
	if sort == "updated" {
		slices.SortStableFunc(all, func(a, b *Issue) int { return a.updated.Compare(b.updated) })
	}
	if direction != "asc" {
		slices.Reverse(all)
	}
	return all
}

func (g *GitHub) serveIssues() {
	g.in("GET", "/issues/{issue_number}", "issues", func(c call) st.Answer {
		return st.Answer{Body: g.inMedia(c, c.issue.asIssue())}
	})
	g.in("GET", "/issues", "issues", func(c call) st.Answer {
		labels := strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' })
		all := listed(c, func(i *Issue) bool { return len(where(labels, i.hasLabel)) == len(labels) })
		return paged(g, c, all, (*Issue).asIssue)
	})
}
