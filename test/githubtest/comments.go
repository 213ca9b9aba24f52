package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	st "parley/test/surfacetest"
)

// maxBody is the most characters in a comment, a review or a description.
const maxBody = 65536

// Comment is on a timeline, or in a review thread if it has a Path or is Under another.
// A comment that was a draft has an At of its own.
type Comment struct {
	ID          int
	By          User
	Body        string
	At, Updated time.Time

	Path string
	// First and Last are the lines, and are 0 for the whole file. First may be 0 for one line.
	First, Last int
	// Old is set for lines of the file as it was before the change.
	Old bool
	// Outdated is also set by a push that changes the lines.
	Outdated bool
	// Under is the id of the first comment in the review thread.
	Under int

	on      *Issue
	deleted bool
	review  *review
	// commit and hunk are as when the comment was written, and shift is how far pushes have moved its lines since.
	commit, hunk string
	shift        int
	resolved     bool
}

func (m *Comment) onLines() bool { return m.Path != "" }

func (m *Comment) visible() bool { return !m.deleted && (m.review == nil || !m.review.pending()) }

func (m *Comment) link() string {
	if m.onLines() {
		return fmt.Sprint(m.on.link(), "#discussion_r", m.ID)
	}
	return fmt.Sprint(m.on.link(), "#issuecomment-", m.ID)
}

func (m *Comment) json() json.RawMessage {
	common := st.JSON(`{"id":%s,"node_id":%s,"user":%s,"body":%s,"html_url":%s,"created_at":%s,"updated_at":%s}`,
		m.ID, fmt.Sprint("C_", m.ID), userJSON(m.By), m.Body, m.link(), m.At, m.Updated)
	if m.onLines() {
		return joined(common, m.placeJSON())
	}
	return common
}

func (m *Comment) tell(by User, what string, more ...json.RawMessage) {
	i := m.on
	i.updated = now()
	if m.onLines() {
		subject := st.JSON(`{"comment":%s,"pull_request":%s}`, m.json(), i.asPull())
		i.repo.emit("pull_request_review_comment", by, action(what), subject, joined(more...))
		return
	}
	subject := st.JSON(`{"comment":%s,"issue":%s}`, m.json(), i.asIssue())
	i.repo.emit("issue_comment", by, action(what), subject, joined(more...))
}

// add stores a comment, and tells nobody.
func (i *Issue) add(m Comment) *Comment {
	g := i.repo.hub
	m.on = i
	m.ID = len(g.comments) + 1
	m.Updated = now()
	m.At = cmp.Or(m.At, m.Updated)
	g.comments = append(g.comments, &m)
	return &m
}

func (i *Issue) comments() []*Comment {
	return where(i.repo.hub.comments, func(m *Comment) bool { return m.on == i && m.visible() })
}

// Say comments on a timeline.
func (r *Repo) Say(by User, number int, text string) { r.Comment(number, Comment{By: by, Body: text}) }

// Comment adds a comment of either kind, and returns its id. Its lines need not be in the diff.
// GitHub puts a comment on lines in a review of its own. Only Submit also sends that review's event.
func (r *Repo) Comment(number int, m Comment) (id int) {
	r.hub.act(func() {
		i := r.issue(number)
		var added *Comment
		if m.onLines() || m.Under != 0 {
			v := i.beginReview(m.By)
			added = v.add(m)
			v.state, v.at = "COMMENTED", now()
		} else {
			added = i.add(m)
		}
		added.tell(m.By, "created")
		id = added.ID
	})
	return id
}

// EditComment changes a comment of either kind.
func (g *GitHub) EditComment(by User, id int, body string) {
	g.act(func() { g.comments[id-1].edit(by, body) })
}

func (m *Comment) edit(by User, body string) {
	changes := st.JSON(`{"changes":{"body":{"from":%s}}}`, m.Body)
	m.Body, m.Updated = body, now()
	m.tell(by, "edited", changes)
}

// DeleteComment deletes a comment of either kind.
func (g *GitHub) DeleteComment(by User, id int) {
	g.act(func() {
		g.comments[id-1].deleted = true
		g.comments[id-1].tell(by, "deleted")
	})
}

// Answers gives the app's comments on an issue, without their hidden tags. A review comment opens with its path.
func (r *Repo) Answers(number int) (all []string) {
	r.hub.Lock()
	defer r.hub.Unlock()
	for _, m := range r.hub.comments {
		if m.By == App && m.on == r.issue(number) && m.visible() {
			text, _, _ := strings.Cut(m.Body, "\n\n<!--")
			all = append(all, strings.TrimPrefix(m.Path+": "+text, ": "))
		}
	}
	return all
}

// Reactions counts the app's reactions that are up.
func (g *GitHub) Reactions() (n int) {
	g.With(func() { n = len(g.reactions) })
	return n
}

// ThrottleWith422 answers the next post as GitHub does when content comes too quickly.
func (g *GitHub) ThrottleWith422() { g.With(func() { g.tooQuick = true }) }

// posting serves a call that makes content, under the fault that is due.
func (g *GitHub) posting(serve func(call) st.Answer) func(call) st.Answer {
	return func(c call) st.Answer {
		if g.tooQuick {
			g.tooQuick = false
			if strings.HasSuffix(c.route.path, "/reviews") {
				return unprocessable("was submitted too quickly")
			}
			return invalid("IssueComment", "base", "abuse", "was submitted too quickly")
		}
		limited := failure(http.StatusForbidden, "You have exceeded a secondary rate limit.")
		reset := fmt.Sprint(time.Now().Add(time.Hour).Unix())
		limited.Header = http.Header{"X-Ratelimit-Remaining": {"4000"}, "X-Ratelimit-Reset": {reset}}
		return g.Posting(limited, func() st.Answer { return serve(c) })
	}
}

// text fails the test for a comment that GitHub would not take, or that is not quiet.
func (g *GitHub) text(body string) string {
	g.CheckQuiet(body)
	if body == "" || utf8.RuneCountInString(body) > maxBody {
		g.Violation("a comment has %d bytes", len(body))
	}
	return body
}

// commentIn is the comment of one kind that a call's path names, or nil.
func (g *GitHub) commentIn(c call, onLines bool) *Comment {
	return first(g.comments, func(m *Comment) bool {
		return m.ID == c.number("comment_id") && m.on.repo == c.repo && m.visible() && m.onLines() == onLines
	})
}

func (g *GitHub) serveComments() {
	const either = "issues pull_requests"
	g.in("POST", "/issues/{issue_number}/comments", either, g.posting(func(c call) st.Answer {
		m := c.issue.add(Comment{By: App, Body: g.text(c.Get("body").Str)})
		m.tell(App, "created")
		return created(m.json())
	}))
	g.serveCommentsOf("/issues", "/{issue_number}", either)
	g.serveCommentsOf("/pulls", "/{pull_number}", "pull_requests")
	g.serveReactions("/issues/{issue_number}", "issues")
	g.serveReactions("/issues/comments/{comment_id}", "issues")
	g.serveReactions("/pulls/comments/{comment_id}", "pull_requests")
}

func (g *GitHub) serveCommentsOf(kind, number, permissions string) {
	onLines := kind == "/pulls"
	g.in("GET", kind+number+"/comments", permissions, func(c call) st.Answer {
		since, _ := time.Parse(time.RFC3339, c.query("since"))
		all := where(c.issue.comments(), func(m *Comment) bool { return m.onLines() == onLines && !m.Updated.Before(since) })
		if c.query("sort") == "updated" {
			slices.SortStableFunc(all, func(a, b *Comment) int { return a.Updated.Compare(b.Updated) })
		}
		if c.query("sort") != "" && c.query("direction") == "desc" {
			slices.Reverse(all)
		}
		return paged(g, c, all, func(m *Comment) json.RawMessage { return g.inMedia(c, m.json()) })
	})
	g.in("GET", kind+"/comments/{comment_id}", permissions, func(c call) st.Answer {
		m := g.commentIn(c, onLines)
		if m == nil {
			return notFound()
		}
		return st.Answer{Body: g.inMedia(c, m.json())}
	})
	g.in("PATCH", kind+"/comments/{comment_id}", permissions, func(c call) st.Answer {
		m := g.commentIn(c, onLines)
		if m == nil {
			return notFound()
		}
		m.edit(App, g.text(c.Get("body").Str))
		return st.Answer{Body: m.json()}
	})
}

func (g *GitHub) serveReactions(path, permission string) {
	key := func(c call) string {
		return fmt.Sprint(c.repo.id, " ", c.PathValue("issue_number"), " ", c.PathValue("comment_id"))
	}
	g.in("POST", path+"/reactions", permission, func(c call) st.Answer {
		g.reactions[key(c)] = true
		return created(st.JSON(`{"id":1}`))
	})
	g.in("DELETE", path+"/reactions/{reaction_id}", permission, func(c call) st.Answer {
		if c.number("reaction_id") != 1 {
			return notFound()
		}
		delete(g.reactions, key(c))
		return st.Answer{Status: http.StatusNoContent}
	})
}
