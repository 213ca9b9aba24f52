package slack

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

// maxEvent is far above the largest real event.
const maxEvent = 1 << 20

// receiver takes events, whichever way they come.
type receiver struct {
	ctx  context.Context
	app  *App
	self identity
	sink surface.Sink
	log  *slog.Logger

	mu       sync.Mutex
	on       bool
	replying sync.WaitGroup
}

// later runs what must not hold up an acknowledgement.
func (r *receiver) later(f func(context.Context)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() == nil {
		r.replying.Go(func() {
			ctx, cancel := context.WithTimeout(r.ctx, replyFor)
			defer cancel()
			panics.Log(r.log, func() { f(ctx) })
		})
	}
}

// wait is for after ctx has ended.
func (r *receiver) wait() {
	r.listening(false)
	r.replying.Wait()
}

func (r *receiver) listening(on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.on = on
	r.sink.Listening(on)
}

// missed starts a catch-up for what was sent and not stored.
func (r *receiver) missed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sink.Listening(false)
	r.sink.Listening(r.on)
}

// take reports whether events may be acknowledged: they are stored, or there is nothing to store.
// An event that causes a panic is skipped, and the others are stored.
func (r *receiver) take(ctx context.Context, events ...frame) (stored bool) {
	crash := panics.Run(func() { stored = r.store(ctx, events) })
	if crash == nil {
		return stored
	}
	if len(events) == 1 {
		r.log.Error("skipped an event", "err", crash)
		return true
	}
	for _, e := range events {
		if !r.take(ctx, e) {
			return false
		}
	}
	return true
}

func (r *receiver) store(ctx context.Context, events []frame) bool {
	var messages []chat.Inbound
	for _, e := range events {
		if err := r.takeNotice(ctx, e.Payload); err != nil {
			r.log.Error("cannot store an event, so it is not acknowledged", "err", err)
			r.missed()
			return false
		}
		if in, ok := r.decode(e.Payload); ok {
			in.Late = e.Retry > 0
			if in.Kind == chat.System {
				// The notice may be that the channel has become private, or has a new name.
				r.app.channels.Forget(in.Thread.Channel)
			}
			messages = append(messages, in)
		}
	}
	if len(messages) == 0 {
		return true
	}
	if err := r.sink.Receive(ctx, messages...); err != nil {
		r.log.Error("cannot store a message, so it is not acknowledged", "err", err)
		r.missed()
		return false
	}
	return true
}

// takeNotice takes the events that are not messages.
func (r *receiver) takeNotice(ctx context.Context, payload []byte) error {
	event := gjson.GetBytes(payload, "event")
	kind, person := event.Get("type").Str, event.Get("user").Str
	isNotice := kind == "channel_id_changed" || kind == "app_home_opened"
	switch {
	case !isNotice, !r.self.isAmong(gjson.GetBytes(payload, "authorizations").Array()):
	case kind == "channel_id_changed":
		return r.takeMove(ctx, event)
	case event.Get("tab").Str == "home" && slackID.MatchString(person):
		r.later(func(ctx context.Context) { r.app.showHome(ctx, r, chat.PersonID(person)) })
	}
	return nil
}

func (r *receiver) decode(payload []byte) (in chat.Inbound, ok bool) {
	event := gjson.GetBytes(payload, "event")
	switch kind := event.Get("type").Str; kind {
	case "message", "app_mention", "agent_session_stopped":
	case "app_uninstalled", "tokens_revoked":
		r.log.Error("Slack says that the app has lost access; install it again and update bot_token", "event", kind)
		return in, false
	default:
		if gjson.GetBytes(payload, "type").Str == "app_rate_limited" {
			r.missed()
		}
		return in, false
	}

	shared := gjson.GetBytes(payload, "is_ext_shared_channel").Bool()
	if !r.self.isAmong(gjson.GetBytes(payload, "authorizations").Array()) {
		r.log.Warn("ignored an event for another workspace that has installed the app")
		if shared {
			// Slack names one installation where both sides have the app. A catch-up reads only this side's channels.
			r.missed()
		}
		return in, false
	}

	var m message
	// A field of a new shape is left empty. What a message cannot do without is checked next.
	_ = json.Unmarshal([]byte(event.Raw), &m)
	if m.Subtype == "message_changed" && r.self.wrote(m.Changed) {
		return in, false
	}
	in, err := r.self.inbound(&m)
	if err != nil {
		r.log.Warn("skipped a malformed event", "err", err)
		return in, false
	}
	in.Public = shared
	return in, true
}

// isAmong reports whether an event is for this installation of the app. Other workspaces can install a distributed app.
func (me identity) isAmong(authorizations []gjson.Result) bool {
	return len(authorizations) == 0 || slices.ContainsFunc(authorizations, func(a gjson.Result) bool {
		return me.isAt(a.Get("team_id").Str, a.Get("enterprise_id").Str)
	})
}

// isAt reports whether a workspace is the app's own, or another one of the same organisation.
func (me identity) isAt(team, enterprise string) bool {
	return team == me.team || me.enterprise != "" && enterprise == me.enterprise
}
