package teams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	maxDelivery = 1 << 20
	// answerIn is within the time that Teams gives a press of a button.
	answerIn = 5 * time.Second
	// placeLasts covers a catch-up, which may store a post's copy from Graph in place of its delivery.
	placeLasts = 5 * time.Minute
)

// Handler implements surface.Webhook.
func (a *App) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := surface.Body(w, r, maxDelivery)
		if body == nil {
			return
		}
		p := gjson.ParseBytes(body)
		err := a.verify(r.Context(), r.Header.Get("Authorization"), p)
		if _, unfetched := errors.AsType[*surface.Error](err); unfetched {
			// The cause names hosts, and the sender may be anyone.
			a.env.Log.Warn("cannot fetch Teams' keys", "err", err)
			http.Error(w, "The activity could not be checked. Send it again.", http.StatusServiceUnavailable)
			return
		}
		if err != nil {
			http.Error(w, "The activity is refused: "+chat.Clip(err.Error(), 200), http.StatusUnauthorized)
			return
		}
		a.hook.Deliver(w, a.env.Log, func(sink surface.Sink) error { return a.receive(r.Context(), w, sink, p) })
	})
}

// receive passes on a verified activity. Only a press of a button is answered with a body.
func (a *App) receive(ctx context.Context, w http.ResponseWriter, sink surface.Sink, p gjson.Result) error {
	m := a.envelope(p)
	a.Recall(m.Address)
	if p.Get("channelData.channel.type").Str != "" {
		a.places.Put(m.Thread.Channel, placeLasts, m.Place)
	}
	if handle := p.Get("from.id").Str; handle != "" {
		a.handles.Put(m.Sender.ID, handleLasts, handle)
	}
	kind := p.Get("type").Str
	if kind == "invoke" && p.Get("name").Str == "adaptiveCard/action" {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(invoked(ctx, sink, m, p)) // Teams may have stopped waiting
		return nil
	}
	if m.ID == "" || m.Thread.Channel == "" {
		return nil
	}
	switch {
	case kind == "message" && !p.Get("value").Exists():
		return a.receivePost(ctx, sink, m, p)
	case kind == "messageUpdate" && p.Get("channelData.eventType").Str == "editMessage":
		c := a.activityContent(p)
		if c.hasStub || a.mayHideFiles(m, c) {
			c, _ = a.withGraphCopy(ctx, m, c)
		}
		c.fill(&m)
		return sink.Receive(ctx, changeOf(m, chat.Edited, p.Raw))
	case kind == "messageUpdate":
		return sink.Receive(ctx, changeOf(m, chat.Change, p.Raw))
	case kind == "messageDelete":
		return sink.Receive(ctx, changeOf(m, chat.Deletion, p.Raw))
	}
	// The other types hold nothing that a person wrote: reactions, typing, members, meetings and installations.
	return nil
}

// changeOf makes m a change to the post of its id. cause is the same for each delivery of that change.
func changeOf(m chat.Inbound, kind chat.Kind, cause string) chat.Inbound {
	post := m.ID
	m.Kind = kind
	m.ID += "/" + chat.MessageID(surface.Digest(cause))
	if kind != chat.Change {
		m.Of = post
	}
	if kind == chat.Edited {
		m.PostedAt = postedAt(string(post))
	}
	return m
}

// receivePost also looks for what Teams leaves out of a delivery outside a DM: files, and a post's title. Teams often
// leaves no sign of them. The post then does not wait for the look, and what is found follows it as an edit.
func (a *App) receivePost(ctx context.Context, sink surface.Sink, m chat.Inbound, p gjson.Result) error {
	c := a.activityContent(p)
	if c.hasStub {
		c, _ = a.withGraphCopy(ctx, m, c)
		c.fill(&m)
		return sink.Receive(ctx, m)
	}
	c.fill(&m)
	if err := sink.Receive(ctx, m); err != nil || !a.mayHideFiles(m, c) {
		return err
	}
	whole, hasMore := a.withGraphCopy(ctx, m, c)
	if !hasMore {
		return nil
	}
	whole.fill(&m)
	m.SentAt = m.SentAt.Add(time.Millisecond)
	return sink.Receive(ctx, changeOf(m, chat.Edited, "the copy in Graph"))
}

// mayHideFiles picks the posts that may be for the agent, since Graph would throttle a look at every post.
func (a *App) mayHideFiles(m chat.Inbound, c *content) bool {
	_, joined := a.joined.Peek(m.Thread)
	return !m.Direct && !m.Sender.Bot && (m.Root || joined || c.names(a.self()))
}

// lookFor bounds a look at a post's copy in Graph, well within the time that Teams gives a delivery.
const lookFor = 4 * time.Second

// withGraphCopy gives the content of a post's copy in Graph, if that has more than the delivered content.
func (a *App) withGraphCopy(ctx context.Context, m chat.Inbound, delivered *content) (_ *content, hasMore bool) {
	ctx, cancel := context.WithTimeout(ctx, lookFor)
	defer cancel()
	whole, err := surface.Retry(ctx, func() (*content, error) {
		archive, err := a.archiveOf(ctx, m.Address)
		if err != nil {
			return nil, err
		}
		post, err := archive.message(ctx, m.Thread.ID, string(m.ID))
		return archive.content(post), err
	})
	if err == nil && (delivered.hasStub || whole.hasUndelivered) {
		return whole, true
	}
	if delivered.hasStub {
		delivered.omit("an attachment", "Teams does not deliver it to bots, and "+surface.Explain(err))
	}
	return delivered, false
}

// envelope reads all of an activity but its content.
func (a *App) envelope(p gjson.Result) chat.Inbound {
	conversation := p.Get("conversation.id").Str
	conversationType := p.Get("conversation.conversationType").Str
	r := route{service: p.Get("serviceUrl").Str, conversation: conversation}
	m := chat.Inbound{
		Address: a.addressOf(r, conversation, mainLine),
		ID:      chat.MessageID(p.Get("id").Str),
		Kind:    chat.Post,
		SentAt:  p.Get("timestamp").Time(),
		Sender:  senderOf(p.Get("from")),
		Zone:    p.Get(`[localTimezone,entities.#(type=="clientInfo").timezone].0`).Str,
		Main:    true,
		Direct:  conversationType == "personal",
		Place:   chat.Place{Private: true},
	}
	if conversationType == "channel" {
		channel, root, _ := strings.Cut(conversation, ";messageid=")
		r.team = cmp.Or(p.Get("channelData.team.id").Str, p.Get("channelData.teamsTeamId").Str)
		m.Via = r.via()
		m.Thread.Channel = cmp.Or(p.Get("channelData.channel.id").Str, channel)
		m.Thread.ID = cmp.Or(p.Get("channelData.replyChain.id").Str, root, string(m.ID))
		m.Main = false
		m.Root = m.Thread.ID == string(m.ID)
		name := p.Get("[channelData.channel.name,conversation.name].0").Str
		m.Place = placeOf(name, p.Get("channelData.channel.type").Str)
	}
	return m
}

// placeOf describes a channel. Only a standard one is open to its whole team, and Teams often leaves the type out.
func placeOf(name, kind string) chat.Place {
	kind = strings.ToLower(kind)
	return chat.Place{Name: name, Private: kind != "standard", Outsiders: kind == "shared", Guessed: kind == ""}
}

func senderOf(from gjson.Result) chat.Person {
	id := from.Get("id").Str
	name := from.Get("name").Str
	if strings.HasPrefix(id, botPrefix) || cmp.Or(from.Get("role").Str, "user") != "user" {
		return chat.Person{ID: chat.PersonID(id), Name: name, Bot: true}
	}
	return chat.Person{ID: chat.PersonID(from.Get("[aadObjectId,id].0").Str), Name: name}
}

// invoked takes a press of a card's button. What it answers is seen by that person alone.
func invoked(ctx context.Context, sink surface.Sink, m chat.Inbound, p gjson.Result) []byte {
	ctx, cancel := context.WithTimeout(ctx, answerIn)
	defer cancel()
	data := p.Get("value.action.data")
	ref := data.Get("ref").Str
	by := m.Sender.ID.On(Name)
	var r chat.Response
	if p.Get("value.action.verb").Str == verbFill {
		r = sink.Fill(ctx, chat.Submission{By: by, In: m.Address, Ref: ref, Values: entered(data)})
	} else {
		card := chat.MessageID(p.Get("replyToId").Str)
		r = sink.Click(ctx, chat.Click{By: by, In: m.Address, Ref: ref, Message: card, Values: entered(data)})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Problems)) {
		r.Say += name + ": " + r.Problems[name] + " "
	}
	label := sink.Say("").Label
	if r.Form != nil {
		return result(cardType, formCard(*r.Form, verbFill, r.Form.Ref, plain(label, subtle)))
	}
	text := surface.Escape(cmp.Or(r.Say, "Done."))
	return result("application/vnd.microsoft.activity.message", label+" "+text)
}

func result[T any](kind string, value T) []byte {
	return surface.JSON(struct {
		Status int    `json:"statusCode"`
		Type   string `json:"type"`
		Value  T      `json:"value"`
	}{http.StatusOK, kind, value})
}
