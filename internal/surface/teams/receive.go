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
	m := a.read(p)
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
		return sink.Receive(ctx, m)
	case kind == "messageUpdate", kind == "messageDelete":
		m.Kind = chat.Change
		m.ID += "/" + chat.MessageID(surface.Digest(p.Raw))
		m.Text = ""
		m.Mentions = nil
		m.Files = nil
		return sink.Receive(ctx, m)
	}
	return nil
}

func (a *App) read(p gjson.Result) chat.Inbound {
	conversation := p.Get("conversation.id").Str
	conversationType := p.Get("conversation.conversationType").Str
	m := chat.Inbound{
		Address: a.chatAddress(p.Get("serviceUrl").Str, conversation),
		ID:      chat.MessageID(p.Get("id").Str),
		Kind:    chat.Post,
		SentAt:  p.Get("timestamp").Time(),
		Sender:  senderOf(p.Get("from")),
		Files:   filesOf(p),
		Main:    true,
		Direct:  conversationType == "personal",
		Place:   chat.Place{Private: true},
	}
	if conversationType == "channel" {
		channel, root, _ := strings.Cut(conversation, ";messageid=")
		m.Thread.Channel = cmp.Or(p.Get("channelData.channel.id").Str, channel)
		m.Thread.ID = cmp.Or(p.Get("channelData.replyChain.id").Str, root, string(m.ID))
		m.Main = false
		m.Root = m.Thread.ID == string(m.ID)
		// Only a standard channel is open to its whole team, and Teams often leaves the type out.
		kind := strings.ToLower(p.Get("channelData.channel.type").Str)
		m.Place = chat.Place{
			Name:    p.Get("[channelData.channel.name,conversation.name].0").Str,
			Private: kind != "standard", Outsiders: kind == "shared",
		}
	}
	surface.ReadText(&m, p.Get("text").Str, atTag, a.mentionResolver(p))
	m.Text = entities.Replace(m.Text)
	return m
}

var (
	atTag    = regexp.MustCompile(`(<at>[^<]*</at>)`)
	entities = strings.NewReplacer("&nbsp;", " ", "&lt;", "<", "&gt;", ">", "&amp;", "&")
)

func senderOf(from gjson.Result) chat.Person {
	id := from.Get("id").Str
	name := from.Get("name").Str
	if strings.HasPrefix(id, botPrefix) || cmp.Or(from.Get("role").Str, "user") != "user" {
		return chat.Person{ID: chat.PersonID(id), Name: name, Bot: true}
	}
	return chat.Person{ID: chat.PersonID(from.Get("[aadObjectId,id].0").Str), Name: name}
}

// mentionResolver finds whom an <at> tag names. Where several share a tag, the bot comes first, and then the earliest.
func (a *App) mentionResolver(p gjson.Result) surface.MentionResolver {
	named := map[string]chat.PersonID{}
	for _, e := range p.Get(`entities.#(type=="mention")#`).Array() {
		id := e.Get("mentioned.id").Str
		tag := cmp.Or(e.Get("text").Str, "<at>"+e.Get("mentioned.name").Str+"</at>")
		if id == p.Get("recipient.id").Str {
			named[tag] = a.self()
		} else if named[tag] == "" {
			named[tag] = chat.PersonID(id)
		}
	}
	return func(tag string) ([]chat.PersonID, bool) {
		if named[tag] == "" {
			return nil, false
		}
		return []chat.PersonID{named[tag]}, false
	}
}

func filesOf(p gjson.Result) (files []chat.File) {
	for _, file := range p.Get("attachments").Array() {
		switch kind := file.Get("contentType").Str; {
		case strings.HasPrefix(kind, "image/"):
			files = append(files, chat.File{Ref: file.Get("contentUrl").Str, Name: cmp.Or(file.Get("name").Str, "image")})
		case strings.HasSuffix(kind, ".file.download.info"), kind == "reference":
			files = append(files, sharedFile(file))
		}
	}
	return files
}

// addressLasts is how long a file's download address works.
const addressLasts = time.Hour

// sharedFile reads a file that is kept in SharePoint. Only a file in a DM comes with an address.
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
