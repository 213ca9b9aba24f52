// Package sentry receives the alerts of one internal integration. Nothing is posted there.
package sentry

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "sentry"

const (
	maxDelivery = 5 << 20
	storeFor    = 15 * time.Second
	// cooldown covers an issue's storm of alerts.
	cooldown = 6 * time.Hour
)

// Options describe an integration.
type Options struct {
	ClientSecret string
	// Token and Organization are empty unless stack traces are to be fetched. APIURL has no final slash.
	Token, Organization, APIURL string
}

// Secrets implements surface.Setup. Agents may share an integration.
func (o Options) Secrets() []string { return []string{"", o.ClientSecret, o.Token} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface { return &App{Options: o, env: env} }

// App is an integration.
type App struct {
	Options
	surface.ReceiveOnly
	env surface.Env
}

// Handler implements surface.Webhook. Sentry signs no header, so the body alone says what it is.
func (a *App) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := surface.SignedBody(w, r, maxDelivery, a.ClientSecret, r.Header.Get("Sentry-Hook-Signature"))
		if body == nil {
			return
		}
		// Sentry hangs up after a second, and does not send the alert again.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), storeFor)
		defer cancel()
		a.Hook.Deliver(w, a.env.Log, func(sink surface.Sink) error {
			return sink.Happened(ctx, read(gjson.ParseBytes(body)))
		})
	})
}

// read passes on chosen fields only, since an event also has addresses, headers and cookies.
func read(p gjson.Result) chat.Occurrence {
	subject := p.Get("data.[event,issue].0")
	issue := subject.Get("[issue_id,id].0").String()
	if issue == "" {
		return chat.Occurrence{}
	}
	post := chat.Inbound{About: describe(issue, subject)}
	if !p.Get("data.event").Exists() {
		post.Omitted = noTrace("Sentry sends none with an issue, and this agent's `sentry` has no `token` to fetch it with")
	}
	return chat.Occurrence{
		Kind:       "sentry",
		Action:     p.Get("action").Str,
		Key:        surface.Digest(p.Raw),
		Subject:    p.Get("installation.uuid").Str + " " + issue,
		Cooldown:   cooldown,
		Repository: subject.Get("[project.slug,project].0").String(),
		Title:      subject.Get("title").Str,
		Labels:     []string{subject.Get("level").Str},
		Post:       post,
	}
}

// describe is what the agent is told of an issue: its chosen fields, and the end of each stack trace.
func describe(issue string, subject gjson.Result) string {
	lines := []string{"Sentry issue " + issue}
	for _, name := range []string{"title", "culprit", "level", "environment", "release", "count", "web_url"} {
		if value := subject.Get(name).String(); value != "" {
			lines = append(lines, name+": "+chat.Clip(value, 500))
		}
	}
	return strings.Join(append(lines, traceOfAlert(subject)...), "\n")
}
