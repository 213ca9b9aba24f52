package github

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// openingTakes is how long GitHub may take to add the labels that something was opened with.
const openingTakes = 10 * time.Second

func (a *App) occurrence(event string, p gjson.Result, m chat.Inbound) chat.Occurrence {
	subject := p.Get("[issue,pull_request].0")
	o := chat.Occurrence{
		Kind:       strings.TrimSuffix(event, "s"),
		Action:     p.Get("action").Str,
		Key:        surface.Digest(p.Raw),
		Repository: viaOf(m.Address).Repo,
		Branch:     subject.Get("base.ref").Str,
		Login:      m.Sender.Name,
		Title:      m.Place.Name + ": " + subject.Get("title").Str,
		Post:       m,
	}
	// Each label that something is opened with is an event too, and a trigger that suits several is to fire once.
	age := subject.Get("updated_at").Time().Sub(subject.Get("created_at").Time())
	if o.Action == "opened" || o.Action == "labeled" && age <= openingTakes {
		o.Key = fmt.Sprint(m.Thread.Channel, "#", m.Thread.ID, " opened by ", m.Sender.ID)
	}
	// Only the label that was added counts for that action.
	for _, label := range p.Get("[label.name,issue.labels.#.name,pull_request.labels.#.name].0").Array() {
		o.Labels = append(o.Labels, label.Str)
	}
	headline := fmt.Sprintf("%s %s by %s", o.Kind, o.Action, m.Sender.Name)
	o.Post.About = fmt.Sprintf("%s\n%s\n%s\n\n%s", headline, o.Title, subject.Get("html_url").Str, shown(subject))
	return o
}

func (a *App) pushed(p gjson.Result, m chat.Inbound) chat.Occurrence {
	branch, isBranch := strings.CutPrefix(p.Get("ref").Str, "refs/heads/")
	if !isBranch || p.Get("deleted").Bool() {
		return chat.Occurrence{}
	}
	repo := viaOf(m.Address).Repo
	o := chat.Occurrence{Kind: "push", Key: surface.Digest(p.Raw), Repository: repo, Branch: branch, Login: m.Sender.Name}
	o.Title = fmt.Sprintf("%s: a push to %s by %s", repo, branch, m.Sender.Name)
	m.Thread.ID = ""
	m.Work.Ref = p.Get("ref").Str
	m.Work.Commit = p.Get("after").Str
	m.About = o.Title + "\n" + p.Get("compare").Str + "\n"
	for _, c := range p.Get("commits").Array() {
		m.About += fmt.Sprintf("\n%.12s %s", c.Get("id").Str, chat.Clip(c.Get("message").Str, 200))
		for _, path := range c.Get("[added,removed,modified].@flatten").Array() {
			o.Paths = append(o.Paths, path.Str)
		}
	}
	o.Post = m
	return o
}
