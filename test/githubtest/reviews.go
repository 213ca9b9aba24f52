package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/forge"
	st "parley/test/surfacetest"
)

type review struct {
	id           int
	on           *Issue
	by           User
	body, commit string
	state        string
	at           time.Time
	comments     []*Comment
	// after is how many comments there were when it was submitted.
	after int
	// dismissal is its event, once it has been dismissed.
	dismissal json.RawMessage
}

func (v *review) pending() bool { return v.state == "PENDING" }

// json has the state in capitals, as the API has it. A webhook has it in small letters.
func (v *review) json(state string, body *string) json.RawMessage {
	common := st.JSON(`{"id":%s,"user":%s,"body":%s,"state":%s,"commit_id":%s,"html_url":%s}`,
		v.id, userJSON(v.by), body, state, v.commit, fmt.Sprint(v.on.link(), "#pullrequestreview-", v.id))
	if v.pending() {
		return common
	}
	return joined(common, st.JSON(`{"submitted_at":%s}`, v.at))
}

func (v *review) inAPI() json.RawMessage { return v.json(v.state, &v.body) }

func (v *review) tell(by User, what string) {
	v.on.updated = now()
	subject := st.JSON(`{"review":%s,"pull_request":%s}`, v.json(strings.ToLower(v.state), orNull(v.body)), v.on.asPull())
	v.on.repo.emit("pull_request_review", by, action(what), subject)
}

func (i *Issue) beginReview(by User) *review {
	g := i.repo.hub
	v := &review{id: 5001 + len(g.reviews), on: i, by: by, commit: i.Commit, state: "PENDING"}
	g.reviews = append(g.reviews, v)
	return v
}

func (g *GitHub) reviewWithID(id int) *review {
	return first(g.reviews, func(v *review) bool { return v.id == id })
}

// add takes a reply's place from its thread.
func (v *review) add(m Comment) *Comment {
	m.By, m.review, m.commit = v.by, v, v.commit
	if m.Under != 0 {
		root := v.on.repo.hub.comments[m.Under-1]
		m.Path, m.First, m.Last, m.Old, m.Outdated = root.Path, root.First, root.Last, root.Old, root.Outdated
		m.commit, m.hunk, m.shift = root.commit, root.hunk, root.shift
	} else {
		m.hunk, _ = v.on.locate(v.commit, m)
	}
	added := v.on.add(m)
	v.comments = append(v.comments, added)
	return added
}

// submit shows the review's comments, which keep the time at which they were drafted.
func (v *review) submit(state, body string) {
	v.state, v.body, v.at = state, body, now()
	v.after = len(v.on.repo.hub.comments)
	v.tell(v.by, "submitted")
	for _, m := range v.comments {
		m.Updated = v.at
		m.tell(v.by, "created")
	}
}

// locate gives the hunk down to a comment's last line, or why GitHub would refuse the comment.
func (i *Issue) locate(commit string, m Comment) (hunk, refusal string) {
	f, found := fileAt(i.repo.history.diff(i.baseCommit, commit), m.Path)
	if !found {
		return "", "Path could not be resolved"
	}
	if m.Last == 0 {
		return "", ""
	}
	rows := f.rows()
	start, end := rowOf(rows, cmp.Or(m.First, m.Last), m.Old), rowOf(rows, m.Last, m.Old)
	switch {
	case start < 0 || end < 0:
		return "", "Line could not be resolved"
	case start > end:
		return "", "Pull request review thread start line must precede the end line."
	case rows[start].header != rows[end].header:
		return "", "Pull request review thread start line must be part of the same hunk as the line."
	}
	return strings.Join(mapped(rows[rows[end].header:end+1], func(r row) string { return r.text }), "\n"), ""
}

// moveComments has the comments on lines follow a push.
func (i *Issue) moveComments(before string) {
	pushed := i.repo.history.diff(before, i.Commit)
	for _, m := range i.repo.hub.comments {
		f, changed := fileAt(pushed, m.Path)
		if m.on != i || !changed || m.Old || m.Last == 0 {
			continue
		}
		for line := cmp.Or(m.First, m.Last); line <= m.Last; line++ {
			m.Outdated = m.Outdated || f.moved(line+m.shift) == 0
		}
		m.shift = f.moved(m.Last+m.shift) - m.Last
	}
}

// lines gives a comment's range, where a nil start is one line. GitHub puts a comment on a whole file on line 1.
func (m *Comment) lines(shift int) (start, end *int) {
	if m.First != 0 && m.First != m.Last {
		start = new(m.First + shift)
	}
	return start, new(max(m.Last+shift, 1))
}

func (m *Comment) placeJSON() json.RawMessage {
	originalStart, originalEnd := m.lines(0)
	start, end := m.lines(m.shift)
	commit := m.on.Commit
	if m.Outdated {
		start, end, commit = nil, nil, m.commit
	}
	side, subject := "RIGHT", "line"
	if m.Old {
		side = "LEFT"
	}
	if m.Last == 0 {
		subject = "file"
	}
	var startSide *string
	if originalStart != nil {
		startSide = &side
	}
	place := st.JSON(`{"pull_request_review_id":%s,"path":%s,"diff_hunk":%s,"commit_id":%s,"original_commit_id":%s,
		"start_line":%s,"line":%s,"original_start_line":%s,"original_line":%s,"start_side":%s,"side":%s,"subject_type":%s}`,
		m.review.id, m.Path, m.hunk, commit, m.commit, start, end, originalStart, originalEnd, startSide, side, subject)
	if m.Under == 0 {
		return place
	}
	return joined(place, st.JSON(`{"in_reply_to_id":%s}`, m.Under))
}

// BeginReview drafts a review that nobody else can see, and returns its id. The lines need not be in the diff.
func (r *Repo) BeginReview(by User, number int, comments ...Comment) (id int) {
	r.hub.With(func() {
		v := r.issue(number).beginReview(by)
		for _, m := range comments {
			v.add(m)
		}
		id = v.id
	})
	return id
}

// Submit submits a review that BeginReview has drafted.
func (g *GitHub) Submit(id int, verdict forge.Verdict, body string) {
	g.act(func() { g.reviewWithID(id).submit(strings.ToUpper(string(cmp.Or(verdict, forge.Commented))), body) })
}

// Dismiss takes away a review's verdict.
func (g *GitHub) Dismiss(by User, id int, reason string) {
	g.act(func() {
		v := g.reviewWithID(id)
		v.dismissal = st.JSON(`{"id":%s,"event":"review_dismissed","actor":%s,"created_at":%s,`+
			`"dismissed_review":{"state":%s,"review_id":%s,"dismissal_message":%s}}`,
			v.id+4000, userJSON(by), now(), strings.ToLower(v.state), v.id, reason)
		v.state = "DISMISSED"
		v.tell(by, "dismissed")
	})
}

// Resolve marks the review thread that begins with this comment as resolved.
func (g *GitHub) Resolve(by User, id int) { g.act(func() { g.comments[id-1].setResolved(by, true) }) }

// Resolved reports whether the review thread that begins with this comment is resolved.
func (g *GitHub) Resolved(id int) (resolved bool) {
	g.With(func() { resolved = g.comments[id-1].resolved })
	return resolved
}

func (m *Comment) thread() []*Comment {
	return where(m.on.comments(), func(other *Comment) bool { return other == m || other.Under == m.ID })
}

func (m *Comment) threadID() string { return fmt.Sprint("PRRT_", m.ID) }

func (m *Comment) setResolved(by User, resolved bool) {
	m.resolved = resolved
	what := "unresolved"
	if resolved {
		what = "resolved"
	}
	subject := st.JSON(`{"thread":{"node_id":%s,"comments":%s},"pull_request":%s}`,
		m.threadID(), mapped(m.thread(), (*Comment).json), m.on.asPull())
	m.on.repo.emit("pull_request_review_thread", by, action(what), subject)
}

func (g *GitHub) serveReviews() {
	const pull = "/pulls/{pull_number}"
	shown := func(c call) []*review {
		return where(g.reviews, func(v *review) bool { return v.on == c.issue && (!v.pending() || v.by == App) })
	}
	named := func(c call) *review {
		return first(shown(c), func(v *review) bool { return v.id == c.number("review_id") })
	}
	g.in("GET", pull+"/reviews", "pull_requests", func(c call) st.Answer {
		return paged(g, c, shown(c), func(v *review) json.RawMessage { return g.inMedia(c, v.inAPI()) })
	})
	g.in("GET", "/issues/{issue_number}/events", "pull_requests", func(c call) st.Answer {
		dismissed := where(shown(c), func(v *review) bool { return v.dismissal != nil })
		return paged(g, c, dismissed, func(v *review) json.RawMessage { return v.dismissal })
	})
	g.in("GET", pull+"/reviews/{review_id}", "pull_requests", func(c call) st.Answer {
		if named(c) == nil {
			return notFound()
		}
		return st.Answer{Body: g.inMedia(c, named(c).inAPI())}
	})
	g.in("GET", pull+"/reviews/{review_id}/comments", "pull_requests", func(c call) st.Answer {
		if named(c) == nil {
			return notFound()
		}
		all := where(named(c).comments, func(m *Comment) bool { return !m.deleted })
		return paged(g, c, all, func(m *Comment) json.RawMessage { return g.inMedia(c, m.json()) })
	})
	g.in("POST", pull+"/reviews", "pull_requests", g.posting(g.postReview))
	g.in("POST", pull+"/comments/{comment_id}/replies", "pull_requests", g.posting(func(c call) st.Answer {
		return g.reply(c, c.number("comment_id"))
	}))
	g.in("POST", pull+"/comments", "pull_requests", g.posting(func(c call) st.Answer {
		if root := c.Get("in_reply_to"); root.Exists() {
			return g.reply(c, int(root.Int()))
		}
		m, refusal := g.readComment(c.issue, c.Get("commit_id").Str, c.Result)
		if refusal != "" {
			return invalid("PullRequestReviewComment", "pull_request_review_thread.line", "custom", refusal)
		}
		return c.issue.postAlone(m)
	}))
}

func (g *GitHub) reply(c call, to int) st.Answer {
	root := first(c.issue.comments(), func(m *Comment) bool { return m.ID == to && m.onLines() })
	if root == nil {
		return notFound()
	}
	if root.Under != 0 {
		return g.Violation("only a review thread's root takes replies")
	}
	return c.issue.postAlone(Comment{Body: g.text(c.Get("body").Str), Under: root.ID})
}

// postAlone posts the app's comment on lines, in a review that has no text.
func (i *Issue) postAlone(m Comment) st.Answer {
	v := i.beginReview(App)
	added := v.add(m)
	v.submit("COMMENTED", "")
	return created(added.json())
}

func (g *GitHub) readComment(i *Issue, commit string, p gjson.Result) (m Comment, refusal string) {
	m = Comment{
		Body: g.text(p.Get("body").Str), Path: p.Get("path").Str,
		First: int(p.Get("start_line").Int()), Last: int(p.Get("line").Int()), Old: p.Get("side").Str == "LEFT",
	}
	switch {
	case m.Last == 0 && p.Get("subject_type").Str != "file":
		return m, "Line could not be resolved"
	case m.First != 0 && m.First == m.Last:
		return m, "Pull request review thread start line must precede the end line."
	case m.First != 0 && m.Old != (p.Get("start_side").Str == "LEFT"):
		return m, "Start position could not be resolved"
	}
	_, refusal = i.locate(commit, m)
	return m, refusal
}

func (g *GitHub) postReview(c call) st.Answer {
	i, event, body := c.issue, c.Get("event").Str, c.Get("body").Str
	commit := cmp.Or(c.Get("commit_id").Str, i.Commit)
	if body != "" {
		g.text(body)
	}
	switch {
	case event == "":
		return g.Violation("a review without an event stays pending, and nobody sees it")
	case commit != i.Commit && !i.repo.history.has(commit):
		return unprocessable("The commitOID is not part of the pull request")
	case i.By == App && event == "APPROVE":
		return unprocessable("Review Can not approve your own pull request")
	case i.By == App && event == "REQUEST_CHANGES":
		return unprocessable("Review Can not request changes on your own pull request")
	case body == "" && event != "APPROVE" && len(c.Get("comments").Array()) == 0:
		return unprocessable("Body is required")
	}
	var comments []Comment
	for _, p := range c.Get("comments").Array() {
		if p.Get("subject_type").Exists() {
			return unprocessable("Variable $threads of type [DraftPullRequestReviewThread] was provided invalid value")
		}
		m, refusal := g.readComment(i, commit, p)
		if refusal != "" {
			return unprocessable(refusal)
		}
		comments = append(comments, m)
	}
	v := i.beginReview(App)
	v.commit = commit
	for _, m := range comments {
		v.add(m)
	}
	states := map[string]string{"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
	v.submit(states[event], body)
	return st.Answer{Body: v.inAPI()}
}
