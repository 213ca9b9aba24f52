package linear

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	maxDelivery = 5 << 20
	// freshFor is how far a delivery's signed time may be off.
	freshFor = time.Minute
	// greetFor bounds each of two calls, which leaves time to store a delivery within Linear's 5 s.
	greetFor = 2 * time.Second
)

// Handler implements surface.Webhook.
func (a *App) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := surface.SignedBody(w, r, maxDelivery, a.WebhookSecret, r.Header.Get("Linear-Signature"))
		if body == nil {
			return
		}
		p := gjson.ParseBytes(body)
		if time.Since(time.UnixMilli(p.Get("webhookTimestamp").Int())).Abs() > freshFor {
			http.Error(w, "The delivery's time is over a minute off.", http.StatusUnauthorized)
			return
		}
		a.hook.Deliver(w, a.env.Log, func(sink surface.Sink) error { return a.take(r.Context(), sink, p) })
	})
}

// take reads prompts from sessions alone, since a mention in a comment begins a session too.
func (a *App) take(ctx context.Context, sink surface.Sink, p gjson.Result) error {
	self, err := a.self(ctx)
	if err != nil {
		return err
	}
	if p.Get("organizationId").Str != self.Get("organization.id").Str {
		return nil
	}
	switch p.Get("type").Str {
	case "Issue":
		return sink.Happened(ctx, a.occurrence(p))
	case "AgentSessionEvent":
		return a.takePrompt(ctx, sink, self, p)
	}
	return nil
}

func (a *App) takePrompt(ctx context.Context, sink surface.Sink, self, p gjson.Result) error {
	session := p.Get("agentSession")
	m := placed(p.Get("organizationId").Str, session.Get("issue"), session.Get("id").Str)
	m.Mentions = []chat.PersonID{chat.PersonID(self.Get("id").Str)}
	action := p.Get("action").Str
	switch action {
	case "created":
		m.ID = chat.MessageID(session.Get("id").Str)
		m.Sender = person(session.Get("creator"))
		m.SentAt = session.Get("createdAt").Time()
		m.About = p.Get("promptContext").Str
		a.greet(ctx, m)
		request, err := a.request(ctx, session)
		if err != nil {
			return err
		}
		m.Text = cmp.Or(request, "This issue was handed to you.")
		m.Files = a.uploads(m.Text + "\n" + session.Get("issue.description").Str)
	case "prompted":
		activity := p.Get("agentActivity")
		m.ID = chat.MessageID(activity.Get("id").Str)
		m.Sender = person(activity.Get("user"))
		m.SentAt = activity.Get("createdAt").Time()
		m.Text = activity.Get("content.body").Str
		m.Files = a.uploads(m.Text)
		if activity.Get("signal").Str == "stop" {
			m.Kind = chat.Stop
		}
	default:
		return nil
	}
	m.Text = markOwn(m.Text, self, action == "created")
	m.Late = time.Since(m.SentAt) > freshFor
	return sink.Receive(ctx, m)
}

const rootQuery = `query($id: String!) { agentSession(id: $id) {
		comment { isArtificialAgentSessionRoot } sourceComment { body } } }`

// request is what the person who began a session wrote, or "" if they only handed the issue over. A session that no
// comment began has one by Linear as its root, and only a look-up tells the two apart for sure.
func (a *App) request(ctx context.Context, session gjson.Result) (string, error) {
	root := session.Get("comment.body").Str
	byCreator := session.Get("comment.userId").Str == session.Get("creator.id").Str
	if root == "" || byCreator && surface.AtName.MatchString(root) {
		return root, nil
	}
	ctx, cancel := context.WithTimeout(ctx, greetFor)
	defer cancel()
	found, err := query(ctx, a, rootQuery, byID{session.Get("id").Str})
	if err != nil && !surface.Classify(err).Final() {
		// Linear delivers it again.
		return "", err
	}
	if source := found.Get("sourceComment.body").Str; source != "" {
		return source, nil
	}
	if !byCreator || found.Get("comment.isArtificialAgentSessionRoot").Bool() {
		// Nobody else's words may pass for the creator's.
		return "", nil
	}
	return root, nil
}

// markOwn marks a mention of the app that opens a text, so that a command can follow it.
// A session begins with a mention, so a first prompt's only mention is the app's, whatever Linear calls the app.
func markOwn(text string, self gjson.Result, begins bool) string {
	found := surface.AtName.FindAllStringSubmatchIndex(text, 2)
	if len(found) == 0 || found[0][2] > 0 {
		return text
	}
	name, rest := text[1:found[0][3]], text[found[0][3]:]
	named := strings.EqualFold(name, self.Get("displayName").Str) || strings.EqualFold(name, self.Get("name").Str)
	if named || begins && len(found) == 1 {
		return chat.PersonID(self.Get("id").Str).Mention() + rest
	}
	return text
}

// placed gives an issue's thread. Via is the session to answer in; with none, an answer is a comment on the issue.
func placed(organization string, issue gjson.Result, session string) chat.Inbound {
	id := cmp.Or(issue.Get("id").Str, session)
	thread := chat.Thread{Surface: Name, Workspace: organization, Channel: id, ID: id}
	return chat.Inbound{
		Address: chat.Address{Thread: thread, Via: session},
		Kind:    chat.Post,
		Place:   chat.Place{Name: issue.Get("identifier").Str},
	}
}

// person counts what nobody is named for as an automation's.
func person(user gjson.Result) chat.Person {
	id := user.Get("id").Str
	return chat.Person{ID: chat.PersonID(cmp.Or(id, "automation")), Name: user.Get("name").Str, Bot: id == ""}
}

// greet meets Linear's deadline of 10 s. It runs before the message is stored, so that it cannot follow the answer.
func (a *App) greet(ctx context.Context, m chat.Inbound) {
	if m.Sender.Bot {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, greetFor)
	defer cancel()
	greeting := thought(m.Via, "Reading…")
	greeting.ID = idOf("greeting " + m.Via)
	if err := a.act(ctx, greeting); err != nil {
		a.env.Log.Debug("a session could not be greeted", "err", err)
	}
}

func (a *App) occurrence(p gjson.Result) chat.Occurrence {
	issue := p.Get("data")
	o := chat.Occurrence{
		Kind:       "linear_issue",
		Action:     p.Get("action").Str,
		Key:        surface.Digest(p.Get("[action,createdAt,data.id,data.updatedAt]").Raw),
		Repository: issue.Get("team.key").Str,
		Title:      issue.Get("identifier").Str + ": " + issue.Get("title").Str,
		Post:       placed(p.Get("organizationId").Str, issue, ""),
	}
	before := p.Get("updatedFrom.labelIds")
	for _, label := range issue.Get("labels").Array() {
		if !strings.Contains(before.Raw, label.Get("id").Raw) {
			o.Labels = append(o.Labels, label.Get("name").Str)
		}
	}
	if before.Exists() && len(o.Labels) > 0 {
		o.Action = "labeled"
	}
	o.Post.Sender = person(p.Get("actor"))
	o.Post.Sender.Bot = o.Post.Sender.Bot || p.Get("actor.type").Str != "user"
	o.Post.About = fmt.Sprintf("%s\n%s\n\n%s", o.Title, p.Get("url").Str, issue.Get("description").Str)
	o.Post.Files = a.uploads(issue.Get("description").Str)
	return o
}
