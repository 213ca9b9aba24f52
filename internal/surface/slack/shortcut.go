package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	// askShortcut is the callback_id of the manifest's message shortcut.
	askShortcut = "ask_agent"
	// checkIn is how much of answerIn may go on finding whether the app is in the channel.
	checkIn = time.Second

	sayNotHere = "The agent is not in this conversation, so it can neither read it nor answer there. " +
		"Invite it to the channel, or forward the message to it in a DM."
)

// takeShortcut opens a form for a question about a message, or one that says why none can be asked.
func (a *App) takeShortcut(ctx context.Context, r *receiver, p gjson.Result) {
	by := p.Get("user.id").Str
	enterprise := cmp.Or(p.Get("enterprise.id").Str, p.Get("team.enterprise_id").Str)
	if !slackID.MatchString(by) || !r.self.isAt(p.Get("team.id").Str, enterprise) {
		r.log.Warn("ignored a shortcut from another workspace that has installed the app")
		return
	}
	response := a.askAbout(ctx, r, chat.PersonID(by), p)
	form := chat.Form{Title: "Ask the agent", Intro: response.Say}
	if response.Form != nil {
		form = *response.Form
		response.Say = "The form could not be opened. Choose the shortcut again."
	}
	_, err := a.api.OpenViewContext(ctx, p.Get("trigger_id").Str, modal(form))
	if err == nil {
		return
	}
	a.Log.Warn("a form could not be opened", "err", err)
	in := chat.Thread{Channel: p.Get("channel.id").Str, ID: p.Get("message.thread_ts").Str}
	click := chat.Click{By: chat.PersonID(by).On(Name), In: chat.Address{Thread: in}}
	a.answerClick(ctx, click, p.Get("response_url").Str, r.sink.Say(response.Say))
}

func (a *App) askAbout(ctx context.Context, r *receiver, by chat.PersonID, p gjson.Result) chat.Response {
	ctx, cancel := context.WithTimeout(ctx, answerIn)
	defer cancel()
	var m message
	// A field of a new shape is left empty.
	_ = json.Unmarshal([]byte(p.Get("message").Raw), &m)
	m.Channel = p.Get("channel.id").Str
	about, err := r.self.inbound(&m)
	if err != nil || about.Kind != chat.Post {
		return chat.Response{Say: "The agent can be asked only about a message that a person or an app has posted."}
	}
	if say := a.whyNotThere(ctx, about.Thread); say != "" {
		return chat.Response{Say: say}
	}
	// The app can read no DM but its own.
	about.Direct = strings.HasPrefix(m.Channel, "D")
	return r.sink.AskAbout(ctx, by, about)
}

// whyNotThere says why the app could not answer in a thread, or nothing. Slack offers a shortcut on every message.
func (a *App) whyNotThere(ctx context.Context, t chat.Thread) string {
	ctx, cancel := context.WithTimeout(ctx, checkIn)
	defer cancel()
	_, err := a.replies(ctx, t, time.Now(), once)
	switch {
	case err == nil:
		return ""
	case isThreadGone(err):
		return "That message is deleted, or only you can see it, so it has no thread for an answer."
	case surface.Classify(err).Final():
		return sayNotHere
	}
	a.Log.Warn("cannot read the thread of a shortcut", "err", err)
	return "Slack did not let the agent read that thread just now. Choose the shortcut again."
}
