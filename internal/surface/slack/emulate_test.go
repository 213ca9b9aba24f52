package slack_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/emulatetest"
	"parley/test/sandboxtest"
	"parley/test/surfacetest"
)

// The emulator makes every payload here. It has no Socket Mode, streams, status, interactions or users.conversations.

type emulated struct {
	*testing.T
	emulatetest.Slack
	sink *surfacetest.Sink
	self chat.PersonID
}

func (e emulated) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e emulated) channel(name string) string {
	e.Helper()
	all, _, err := e.Ana.GetConversations(&slackapi.GetConversationsParameters{
		Types: []string{"public_channel", "private_channel"},
	})
	e.must(err)
	return all[slices.IndexFunc(all, func(c slackapi.Channel) bool { return c.Name == name })].ID
}

// arrival waits for a message to be delivered.
func (e emulated) arrival(wanted func(chat.Inbound) bool) (m chat.Inbound) {
	e.Helper()
	sandboxtest.Eventually(e.T, "the event arrives", func() bool {
		all := e.sink.Received()
		i := slices.IndexFunc(all, wanted)
		if i >= 0 {
			m = all[i]
		}
		return i >= 0
	})
	return m
}

func (e emulated) ask(channel, text string) chat.Inbound {
	e.Helper()
	_, ts, err := e.Ana.PostMessage(e.channel(channel), slackapi.MsgOptionText(e.self.Mention()+" "+text, false))
	e.must(err)
	return e.arrival(func(m chat.Inbound) bool { return string(m.ID) == ts })
}

func (e emulated) thread(of chat.Inbound) []chat.Inbound {
	e.Helper()
	all, err := e.App.History(e.Context(), of.Address, time.Time{})
	e.must(err)
	return all
}

func TestHOME10TheAdapterWorksAgainstAnEmulator(t *testing.T) {
	e := emulated{T: t, Slack: emulatetest.StartSlack(t)}
	e.sink = surfacetest.ListenReal(t, e.App)
	who, err := e.Echo.AuthTest()
	e.must(err)
	e.self = chat.PersonID(who.UserID)
	for name, test := range map[string]func(emulated){
		"set-up": emulated.setUp, "answers": emulated.answers, "edits": emulated.edits, "files": emulated.files,
		"links": emulated.links, "privately": emulated.privately,
	} {
		t.Run(name, func(t *testing.T) { test(emulated{T: t, Slack: e.Slack, sink: e.sink, self: e.self}) })
	}
}

func (e emulated) setUp() {
	if about, err := e.App.Check(e.Context(), nil); about != "@echo in Emulate" || err != nil {
		e.Errorf("got %q, %v", about, err)
	}
	asked := e.ask("hidden", "hello")
	sender, err := e.App.Person(e.Context(), asked.Address, asked.Sender)
	e.must(err)
	place, err := e.App.Place(e.Context(), asked.Thread)
	e.must(err)
	if sender.Name != "ana" || !sender.Member || place != (chat.Place{Name: "#hidden", Private: true}) {
		e.Errorf("got %+v in %+v", sender, place)
	}
}

func (e emulated) answers() {
	ctx := e.Context()
	asked := e.ask("help", "what is 2 &lt; 3?")
	if !asked.Root || !asked.Leading || !strings.HasSuffix(asked.Text, "what is 2 < 3?") {
		e.Errorf("got %+v", asked)
	}
	id, err := e.App.Post(ctx, asked.Address, "key", answer)
	e.must(err)
	e.must(e.App.Edit(ctx, asked.Address, id, chat.View{Label: "[AI]", Body: "It is true."}))
	if found, err := e.App.Find(ctx, asked.Address, "key", asked.SentAt); found != id {
		e.Errorf("found %q, %v; want %s", found, err, id)
	}
	ping, err := e.App.Post(ctx, asked.Address, "ping", chat.View{Label: "[AI]", Pings: asked.Sender, Remark: "Done."})
	e.must(err)
	got := e.thread(asked)
	if len(got) != 3 || !strings.Contains(got[1].Text, "It is true.") || !got[1].Sender.Bot ||
		!slices.Contains(got[2].Mentions, asked.Sender.ID) {
		e.Errorf("the thread is %+v", got)
	}
	for range 2 {
		e.must(e.App.Delete(ctx, asked.Address, ping))
	}
	if got := e.thread(asked); len(got) != 2 {
		e.Errorf("the thread is %+v", got)
	}
}

func (e emulated) edits() {
	asked := e.ask("help", "first")
	_, _, _, err := e.Ana.UpdateMessage(asked.Thread.Channel, string(asked.ID), slackapi.MsgOptionText("second", false))
	e.must(err)
	edit := e.arrival(func(m chat.Inbound) bool { return m.Kind == chat.Edited && m.Of == asked.ID })
	if edit.Text != "second" {
		e.Errorf("got %+v", edit)
	}
	_, _, err = e.Ana.DeleteMessage(asked.Thread.Channel, string(asked.ID))
	e.must(err)
	e.arrival(func(m chat.Inbound) bool { return m.Kind == chat.Deletion && m.Of == asked.ID })
}

func (e emulated) files() {
	ctx := e.Context()
	asked := e.ask("help", "send it")
	ref, err := e.App.Stage(ctx, "notes.txt", 5, strings.NewReader("words"))
	e.must(err)
	for range 2 {
		e.must(e.App.Share(ctx, asked.Address, ref, chat.View{Label: "[AI]"}))
	}
	got := e.thread(asked)
	if len(got) != 2 || len(got[1].Files) != 1 {
		e.Fatalf("the thread is %+v", got)
	}
	var content bytes.Buffer
	if name, err := e.App.Fetch(ctx, got[1].Files[0], &content); name != "notes.txt" || content.String() != "words" {
		e.Errorf("got %q in %q, %v", content.String(), name, err)
	}
}

func (e emulated) links() {
	there, here := e.ask("hidden", "the plan"), e.ask("help", "see the link")
	linked, err := e.App.ReadLink(e.Context(), here, e.App.Link(there.Thread, ""))
	e.must(err)
	if !linked.Place.Private || len(linked.Posts) != 1 || linked.Posts[0].Text != there.Text {
		e.Errorf("got %+v", linked)
	}
	recent, err := e.App.Recent(e.Context(), here.Address, time.Now().Add(time.Minute), 1)
	if len(recent) != 1 || recent[0].ID != here.ID {
		e.Errorf("got %+v, %v", recent, err)
	}
}

func (e emulated) privately() {
	ctx := e.Context()
	asked := e.ask("help", "tell only me")
	e.must(e.App.NotifyPrivately(ctx, asked, chat.View{Label: "[AI]", Remark: "For you."}))
	if got := e.thread(asked); len(got) != 1 {
		e.Errorf("the thread is %+v", got)
	}
	dm, direct, err := e.App.Locate(ctx, surface.Target{Person: string(asked.Sender.ID)})
	e.must(err)
	id, err := e.App.Post(ctx, dm, "dm", answer)
	if found, _ := e.App.Find(ctx, dm, "dm", asked.SentAt); !direct || err != nil || found != id {
		e.Errorf("posted %q (%v), and found %q", id, err, found)
	}
}
