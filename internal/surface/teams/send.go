package teams

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/roster"
	"parley/internal/surface"
)

type identified struct {
	ID string `json:"id,omitempty"`
}

// opening begins a DM, or a thread in a channel.
type opening struct {
	IsGroup  bool         `json:"isGroup"`
	Members  []identified `json:"members,omitempty"`
	Activity *activity    `json:"activity,omitempty"`
	Data     struct {
		Tenant  identified `json:"tenant"`
		Channel identified `json:"channel,omitzero"`
	} `json:"channelData"`
}

func (a *App) open(ctx context.Context, r route, o opening) (surface.Reply, error) {
	o.Data.Tenant.ID = a.Tenant
	return a.connector(ctx, r, "open a conversation", http.MethodPost, "/conversations", surface.JSON(o))
}

type postID struct {
	channel string
	id      chat.MessageID
}

// postsLast is how long the bot remembers a post of its own.
const postsLast = 24 * time.Hour

// tagOf is the id of a card's first element, by which Find knows the post. Nobody sees it.
func tagOf(key string) string {
	if key == "" {
		return ""
	}
	return "parley-" + surface.Digest(key)
}

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	if v.Pings.ID != "" {
		// A mention also takes an object id, so the post does not wait for a look-up that fails.
		if handle, err := a.handleOf(ctx, to, v.Pings.ID); err == nil {
			v.Pings.ID = chat.PersonID(handle)
		}
	}
	id, err := a.post(ctx, to, message(v, tagOf(key)))
	if err == nil {
		a.rememberPost(to.Thread, id, tagOf(key))
	}
	return id, err
}

func (a *App) post(ctx context.Context, to chat.Address, m activity) (chat.MessageID, error) {
	if to.Thread.ID == "" {
		o := opening{IsGroup: true, Activity: &m}
		o.Data.Channel.ID = to.Thread.Channel
		r, err := a.open(ctx, a.routeTo(to), o)
		return chat.MessageID(r.Get("activityId").Str), err
	}
	r, err := a.call(ctx, to, http.MethodPost, "/activities", surface.JSON(m))
	return chat.MessageID(r.Get("id").Str), err
}

func (a *App) rememberPost(in chat.Thread, id chat.MessageID, tag string) {
	if in.ID == "" {
		in.ID = string(id)
	}
	a.tags.Put(postID{in.Channel, id}, postsLast, tag)
	a.joined.Put(in, postsLast, struct{}{})
}

// Edit implements surface.Editor. An edit replaces the whole card, so it puts the tag back.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	tag, _ := a.tags.Peek(postID{in.Thread.Channel, id})
	return a.change(ctx, in, id, http.MethodPut, surface.JSON(message(v, tag)))
}

// Delete implements surface.Deleter.
func (a *App) Delete(ctx context.Context, in chat.Address, id chat.MessageID) error {
	err := a.change(ctx, in, id, http.MethodDelete, nil)
	if err != nil && surface.Classify(err).Fault == surface.Gone {
		return nil
	}
	return err
}

func (a *App) change(ctx context.Context, in chat.Address, id chat.MessageID, method string, body []byte) error {
	if in.Thread.ID == "" {
		in.Thread.ID = string(id)
	}
	_, err := a.call(ctx, in, method, "/activities/"+url.PathEscape(string(id)), body)
	return err
}

// SetStatus implements surface.StatusIndicator.
// Teams' indicator fades by itself within seconds, and renewing it would spend the channel's limit.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, doing string) error {
	if doing == "" {
		return nil
	}
	_, err := a.call(ctx, m.Address, http.MethodPost, "/activities", surface.JSON(activity{Type: "typing"}))
	return err
}

func (a *App) dm(ctx context.Context, near chat.Address, person string) (chat.Address, error) {
	service := route{service: a.routeTo(near).service}
	r, err := a.open(ctx, service, opening{Members: []identified{{person}}})
	return a.addressOf(service, r.Get("id").Str, mainLine), err
}

// NotifyPrivately implements surface.PrivateNotifier, by DM.
func (a *App) NotifyPrivately(ctx context.Context, m chat.Inbound, v chat.View) error {
	to := m.Address
	if !m.Direct {
		handle, err := a.handleOf(ctx, m.Address, m.Sender.ID)
		if err != nil && surface.Classify(err).Temporary() {
			return err
		}
		// The object id still reaches someone who has left the channel, if they have the app themselves.
		to, err = a.dm(ctx, m.Address, cmp.Or(handle, string(m.Sender.ID)))
		if err != nil {
			return err
		}
	}
	_, err := a.Post(ctx, to, "", v)
	return err
}

// ObjectID matches a person's id in Entra.
const ObjectID = roster.UUID

var objectID = regexp.MustCompile(ObjectID)

// Locate implements surface.Locator. A channel is known only by its id, and a thread is "CHANNEL/ROOT".
func (a *App) Locate(ctx context.Context, t surface.Target) (to chat.Address, direct bool, err error) {
	channel, root, _ := strings.Cut(t.Channel+t.Thread, "/")
	switch {
	case objectID.MatchString(t.Person):
		to, err = a.dm(ctx, to, a.bestID(chat.PersonID(t.Person)))
		return to, true, err
	case !strings.HasPrefix(channel, "19:") || t.Thread != "" && root == "":
		const forms = `give a person's object id, a channel's id that begins with "19:", or "CHANNEL/ROOT"`
		return to, false, surface.Refusal(forms)
	}
	return chat.Address{Thread: chat.Thread{Surface: Name, Workspace: a.Tenant, Channel: channel, ID: root}}, false, nil
}
