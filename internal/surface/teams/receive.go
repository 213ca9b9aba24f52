package teams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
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
		} else if err != nil {
			http.Error(w, "The activity is refused: "+chat.Clip(err.Error(), 200), http.StatusUnauthorized)
			return
		}
		a.hook.Deliver(w, a.env.Log, func(sink surface.Sink) error {
			switch m, kind := a.read(p), p.Get("type").Str; {
			case kind == "invoke" && p.Get("name").Str == "adaptiveCard/action":
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write(invoked(r.Context(), sink, m, p)) // Teams may have stopped waiting
			case m.ID == "" || m.Thread.Channel == "":
			case kind == "message" && !p.Get("value").Exists():
				return sink.Receive(r.Context(), m)
			case kind == "messageUpdate", kind == "messageDelete":
				m.Kind, m.ID, m.Text, m.Mentions, m.Files = chat.Change, m.ID+"/"+chat.MessageID(surface.Digest(p.Raw)), "", nil, nil
				return sink.Receive(r.Context(), m)
			}
			return nil
		})
	})
}

var atTag = regexp.MustCompile(`(<at>[^<]*</at>)`)

func (a *App) read(p gjson.Result) chat.Inbound {
	conversation, from := p.Get("conversation.id").Str, p.Get("from")
	m := chat.Inbound{
		Address: chat.Address{Thread: chat.Thread{Surface: Name, Workspace: a.Tenant, Channel: conversation, ID: mainLine}, Via: p.Get("serviceUrl").Str + " " + conversation},
		ID:      chat.MessageID(p.Get("id").Str), Kind: chat.Post, SentAt: p.Get("timestamp").Time(),
		Sender: chat.Person{ID: chat.PersonID(from.Get("[aadObjectId,id].0").Str), Name: from.Get("name").Str},
		Main:   true, Direct: p.Get("conversation.conversationType").Str == "personal", Place: chat.Place{Private: true},
	}
	if m.Sender.Bot = strings.HasPrefix(from.Get("id").Str, "28:") || cmp.Or(from.Get("role").Str, "user") != "user"; m.Sender.Bot {
		m.Sender.ID = chat.PersonID(from.Get("id").Str)
	}
	if p.Get("conversation.conversationType").Str == "channel" {
		channel, root, _ := strings.Cut(conversation, ";messageid=")
		m.Thread.Channel, m.Thread.ID = cmp.Or(p.Get("channelData.channel.id").Str, channel), cmp.Or(p.Get("channelData.replyChain.id").Str, root, string(m.ID))
		m.Main, m.Root = false, m.Thread.ID == string(m.ID)
		// Only a standard channel is open to its whole team, and Teams often leaves the type out.
		kind := strings.ToLower(p.Get("channelData.channel.type").Str)
		m.Place = chat.Place{
			Name:    p.Get("[channelData.channel.name,conversation.name].0").Str,
			Private: kind != "standard", Outsiders: kind == "shared",
		}
	}
	named := map[string]chat.PersonID{}
	for _, e := range p.Get(`entities.#(type=="mention")#`).Array() {
		id, tag := e.Get("mentioned.id").Str, cmp.Or(e.Get("text").Str, "<at>"+e.Get("mentioned.name").Str+"</at>")
		if named[tag] = cmp.Or(named[tag], chat.PersonID(id)); id == p.Get("recipient.id").Str {
			named[tag] = a.self()
		}
	}
	surface.ReadText(&m, p.Get("text").Str, atTag, func(tag string) ([]chat.PersonID, bool) {
		return slices.DeleteFunc([]chat.PersonID{named[tag]}, func(id chat.PersonID) bool { return id == "" }), false
	})
	m.Text = strings.NewReplacer("&nbsp;", " ", "&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(m.Text)
	for _, file := range p.Get("attachments").Array() {
		switch kind := file.Get("contentType").Str; {
		case strings.HasPrefix(kind, "image/"):
			m.Files = append(m.Files, chat.File{Ref: file.Get("contentUrl").Str, Name: cmp.Or(file.Get("name").Str, "image")})
		case strings.HasSuffix(kind, ".file.download.info"), kind == "reference":
			m.Files = append(m.Files, sharedFile(file))
		}
	}
	return m
}

// addressLasts is how long a file's download address works.
const addressLasts = time.Hour

// sharedFile reads a file that is kept in SharePoint. Only one in a DM comes with an address.
func sharedFile(attachment gjson.Result) chat.File {
	name, address := attachment.Get("name").Str, attachment.Get("content.downloadUrl").Str
	if address == "" {
		return chat.File{Ref: "none:" + name, Name: name}
	}
	return surface.SignedFile(chat.File{Name: name}, address, time.Now().Add(addressLasts))
}

// invoked takes a press of a card's button. What it answers is seen by that person alone.
func invoked(ctx context.Context, sink surface.Sink, m chat.Inbound, p gjson.Result) []byte {
	ctx, cancel := context.WithTimeout(ctx, answerIn)
	defer cancel()
	data, by := p.Get("value.action.data"), m.Sender.ID.On(Name)
	var r chat.Response
	if p.Get("value.action.verb").Str == verbFill {
		r = sink.Fill(ctx, chat.Submission{By: by, In: m.Address, Ref: data.Get("ref").Str, Values: entered(data)})
	} else {
		r = sink.Click(ctx, chat.Click{By: by, In: m.Address, Ref: data.Get("ref").Str, Message: chat.MessageID(p.Get("replyToId").Str), Values: entered(data)})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Problems)) {
		r.Say += name + ": " + r.Problems[name] + " "
	}
	if r.Form != nil {
		return result("application/vnd.microsoft.card.adaptive", formCard(*r.Form, verbFill, r.Form.Ref, plain(sink.Say("").Label, subtle)))
	}
	return result("application/vnd.microsoft.activity.message", sink.Say("").Label+" "+surface.Quiet(surface.Escape(cmp.Or(r.Say, "Done."))))
}

func result[T any](kind string, value T) []byte {
	return surface.JSON(struct {
		Status int    `json:"statusCode"`
		Type   string `json:"type"`
		Value  T      `json:"value"`
	}{http.StatusOK, kind, value})
}
