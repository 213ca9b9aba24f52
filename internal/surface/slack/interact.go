package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	// answerIn leaves time, within Slack's 3 s, for a form to open or an acknowledgement to arrive.
	answerIn = 2300 * time.Millisecond
	// replyFor is how long a response_url is kept, in memory alone. Slack honours one for 30 minutes.
	replyFor = 2 * time.Minute
	// offered begins the action_id of Parley's buttons.
	offered = "offer"
)

// slash is a slash command.
type slash struct {
	Command     string `json:"command"`
	Text        string `json:"text"`
	User        string `json:"user_id"`
	Channel     string `json:"channel_id"`
	ResponseURL string `json:"response_url"`
	Team        string `json:"team_id"`
	Enterprise  string `json:"enterprise_id"`
}

// takeSlash replies later, so that it can be acknowledged at once.
func (a *App) takeSlash(r *receiver, s slash) {
	if !slackID.MatchString(s.User) {
		return
	}
	if s.Team != "" && !r.self.isAt(s.Team, s.Enterprise) {
		r.log.Warn("ignored a slash command from another workspace that has installed the app")
		return
	}
	r.later(func(ctx context.Context) {
		if a.Command == "" || !strings.EqualFold(s.Command, a.Command) {
			a.respond(ctx, s.ResponseURL, r.sink.Say("That slash command is off. Mention the agent with !help instead."))
			return
		}
		a.respond(ctx, s.ResponseURL, r.sink.Slash(ctx, chat.Inbound{
			Address: chat.Address{Thread: chat.Thread{Surface: Name, Workspace: r.self.team, Channel: s.Channel}},
			Kind:    chat.Post, Sender: chat.Person{ID: chat.PersonID(s.User)}, SentAt: time.Now(),
			Text: "!" + cmp.Or(strings.TrimPrefix(fromMrkdwn(s.Text), "!"), "help"),
		}))
	})
}

// respond answers privately, and leaves a clicked message as it is.
func (a *App) respond(ctx context.Context, responseURL string, v chat.View) {
	text, blocks := layOut(v, asPlain)
	err := surface.Repeat(ctx, (*surface.Error).Temporary, func() error {
		err := slackapi.PostWebhookCustomHTTPContext(ctx, responseURL, a.http, &slackapi.WebhookMessage{
			ResponseType: slackapi.ResponseTypeEphemeral, Text: text, Blocks: &slackapi.Blocks{BlockSet: blocks},
		})
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // its URL is a secret
		}
		if status, ok := errors.AsType[slackapi.StatusCodeError](err); ok && !status.Retryable() {
			return &surface.Error{Fault: surface.Refused, Err: err}
		}
		return fault("response_url", err)
	})
	if err != nil {
		a.Log.Warn("a private reply could not be sent", "err", err)
	}
}

// takeInteraction returns what the acknowledgement is to hold, if anything.
func (a *App) takeInteraction(r *receiver, payload []byte) json.RawMessage {
	p := gjson.ParseBytes(payload)
	by := chat.PersonID(p.Get("user.id").Str).On(Name)
	switch action := p.Get("actions.0"); {
	case p.Get("type").Str == "view_submission":
		ack, _ := json.Marshal(a.fill(r, by, p.Get("view")))
		return ack
	case p.Get("type").Str == "message_action" && p.Get("callback_id").Str == askShortcut:
		r.later(func(ctx context.Context) { a.takeShortcut(ctx, r, p) })
	case p.Get("type").Str == "block_actions" && strings.HasPrefix(action.Get("action_id").Str, offered):
		in := chat.Thread{Channel: p.Get("container.channel_id").Str}
		in.ID = cmp.Or(p.Get("container.thread_ts").Str, p.Get("message.thread_ts").Str)
		click := chat.Click{
			By:      by,
			Ref:     action.Get("value").Str,
			In:      chat.Address{Thread: in},
			Message: chat.MessageID(p.Get("container.message_ts").Str),
		}
		trigger, responseURL := p.Get("trigger_id").Str, p.Get("response_url").Str
		r.later(func(ctx context.Context) { a.click(ctx, r, click, trigger, responseURL) })
	}
	return nil
}

func (a *App) click(ctx context.Context, r *receiver, c chat.Click, trigger, responseURL string) {
	quickly, cancel := context.WithTimeout(ctx, answerIn)
	defer cancel()
	response := r.sink.Click(quickly, c)
	if response.Form != nil {
		_, err := a.api.OpenViewContext(ctx, trigger, modal(*response.Form))
		if err == nil {
			return
		}
		a.Log.Warn("a form could not be opened", "err", err)
		response.Say = "The form could not be opened. Press the button again."
	}
	if response.Say != "" {
		a.answerClick(ctx, c, responseURL, r.sink.Say(response.Say))
	}
}

// answerClick answers privately, beside the button. A private reply through a response_url shows in the main channel
// even if the button is in a thread, so there it is the last resort.
func (a *App) answerClick(ctx context.Context, c chat.Click, responseURL string, v chat.View) {
	if in := c.In.Thread; in.ID != "" {
		_, person := c.By.Split()
		err := surface.Repeat(ctx, (*surface.Error).Temporary, func() error {
			_, err := a.api.PostEphemeralContext(ctx, in.Channel, string(person), draw(v, asPlain), slackapi.MsgOptionTS(in.ID))
			return fault("chat.postEphemeral", err)
		})
		if err == nil {
			return
		}
	}
	a.respond(ctx, responseURL, v)
}

func (a *App) fill(r *receiver, by chat.Identity, view gjson.Result) *slackapi.ViewSubmissionResponse {
	s := chat.Submission{By: by, Ref: view.Get("private_metadata").Str, Values: entered(view)}
	ctx, cancel := context.WithTimeout(r.ctx, answerIn)
	defer cancel()
	response := r.sink.Fill(ctx, s)
	if len(response.Problems) > 0 {
		return slackapi.NewErrorsViewSubmissionResponse(response.Problems)
	}
	done := modal(chat.Form{Title: cmp.Or(view.Get("title.text").Str, "Parley"), Intro: response.Say})
	return slackapi.NewUpdateViewSubmissionResponse(&done)
}
