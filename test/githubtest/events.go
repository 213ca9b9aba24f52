package githubtest

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	st "parley/test/surfacetest"
)

type delivery struct {
	ID     int       `json:"id"`
	GUID   string    `json:"guid"`
	At     time.Time `json:"delivered_at"`
	Again  bool      `json:"redelivery"`
	Status int       `json:"status_code"`
	event  string
	body   []byte
}

func (g *GitHub) deliver(d delivery) int {
	d.At = time.Now()
	signature := "sha256=" + st.Sign(g.Options.WebhookSecret, d.body)
	d.Status = st.Send(g.To, d.body, "X-GitHub-Event", d.event, "X-Hub-Signature-256", signature).Code
	g.With(func() {
		d.ID = len(g.deliveries) + 1
		g.deliveries = append(g.deliveries, d)
	})
	return d.Status
}

// Send delivers any payload once, and returns the status.
func (g *GitHub) Send(event string, body []byte) int {
	return g.deliver(delivery{GUID: rand.Text(), event: event, body: body})
}

// Again repeats the newest delivery.
func (g *GitHub) Again() {
	var d delivery
	g.With(func() { d = g.deliveries[len(g.deliveries)-1] })
	g.deliver(d)
}

func (g *GitHub) repository() json.RawMessage {
	return st.JSON(`{"id":7,"full_name":%s,"owner":%s,"private":%s,"default_branch":"trunk"}`,
		Repository, json.RawMessage(acme), !g.Public)
}

func (i Issue) with(id int, more json.RawMessage) json.RawMessage {
	common := st.JSON(`{"id":%s,"number":%s,"title":"A title","state":"open","user":%s,"body":%s,
		"created_at":%s,"updated_at":%s,"labels":%s`,
		id, i.Number, i.By, i.Body, i.at, time.Now().Truncate(time.Second), each(`{"name":%s}`, i.Labels))
	return slices.Concat(common, more, []byte("}"))
}

func (i Issue) asIssue() json.RawMessage {
	if i.Branch == "" {
		return i.with(1000+i.Number, nil)
	}
	return i.with(1000+i.Number, []byte(`,"pull_request":{}`))
}

func (i Issue) asPull() json.RawMessage {
	headRepo := 7
	if i.Fork {
		headRepo = 8
	}
	const refs = `,"head":{"ref":%s,"sha":%s,"repo":{"id":%s}},"base":{"ref":"trunk","repo":{"id":7}}`
	return i.with(2000+i.Number, st.JSON(refs, i.Branch, i.Commit, headRepo))
}

// Open opens an issue or a pull request.
func (g *GitHub) Open(i Issue) int {
	g.With(func() {
		i.Number = len(g.issues) + 1
		i.at = time.Now().Truncate(time.Second)
		g.issues = append(g.issues, new(i))
	})
	g.tell(i, i.By, `"opened"`)
	for _, label := range i.Labels {
		g.Label(i.By, i.Number, label)
	}
	return i.Number
}

// Label tells the app that an issue or a pull request was given a label.
func (g *GitHub) Label(by User, number int, label string) {
	var i Issue
	g.With(func() { i = *g.issues[number-1] })
	g.tell(i, by, string(st.JSON(`"labeled","label":{"name":%s}`, label)))
}

func (g *GitHub) tell(i Issue, by User, action string) {
	event, key, subject := "issues", "issue", i.asIssue()
	if i.Branch != "" {
		event, key, subject = "pull_request", "pull_request", i.asPull()
	}
	g.Send(event, st.JSON(`{"action":`+action+`,"repository":%s,"sender":%s,%s:%s}`, g.repository(), by, key, subject))
}

// Say comments on a timeline.
func (g *GitHub) Say(by User, number int, text string) {
	g.Comment(number, Comment{By: by, Body: text})
}

// Comment adds a comment of either kind, and returns its id.
func (g *GitHub) Comment(number int, c Comment) int {
	var i Issue
	c.onIssue = number
	g.With(func() {
		c = g.add(c)
		i = *g.issues[number-1]
	})
	event, key, subject := "issue_comment", "issue", i.asIssue()
	if c.Path != "" {
		event, key, subject = "pull_request_review_comment", "pull_request", i.asPull()
	}
	const created = `{"action":"created","repository":%s,"sender":%s,"comment":%s,%s:%s}`
	g.Send(event, st.JSON(created, g.repository(), c.By, c, key, subject))
	return c.ID
}

// Push tells of one commit.
func (g *GitHub) Push(by User, branch string, paths ...string) {
	const push = `{"ref":%s,"repository":%s,"sender":%s,
		"commits":[{"id":%s,"message":"A change","added":[],"removed":[],"modified":%s}]}`
	g.Send("push", st.JSON(push, "refs/heads/"+branch, g.repository(), by, rand.Text(), paths))
}
