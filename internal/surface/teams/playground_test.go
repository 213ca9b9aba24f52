package teams_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/sandboxtest"
	st "parley/test/surfacetest"
	tt "parley/test/teamstest"
)

// played is an app that listens to the Playground, with what people's clients are sent.
type played struct {
	*testing.T
	tt.Playground
	sink   *st.Sink
	screen *websocket.Conn
}

// The Playground has no Graph, sign-in, files, edits by people, or deletions. Unlike Teams, it gives an activity an id
// that is not its message's, so no post of its own counts as a root.
func TestTEAMS12TheAdapterWorksWithMicrosoftsPlayground(t *testing.T) {
	p := played{T: t, Playground: tt.StartPlayground(t)}
	p.sink = st.ListenReal(t, p.App)
	stream := tt.PlaygroundURL + "/_ws_conversation/v1/conversations/stream"
	//nolint:bodyclose // the library closes it
	screen, _, err := websocket.Dial(t.Context(), stream, &websocket.DialOptions{HTTPClient: p.Client})
	must(t, err)
	defer func() { _ = screen.CloseNow() }() // the test is over
	screen.SetReadLimit(1 << 20)
	p.screen = screen

	m := p.say(tt.Standard)
	same(t, st.Describe(m)+" "+m.Text+" "+m.Thread.Channel, "post mention "+self+" hello "+tt.Standard)
	sender, err := p.App.Person(t.Context(), m.Address, m.Sender)
	must(t, err)
	same(t, sender, chat.Person{ID: tt.Ana, Name: "Someone", Member: true})
	same(t, st.Describe(p.say(tt.DM(tt.Ana))), "post direct mention")
	same(t, p.say(tt.Chat).Thread.Channel, tt.Chat)

	p.answers(m)
	p.reachesPeople(m)
	// The Playground names the team, and the fake's Graph then wants the consent.
	_, err = p.App.History(t.Context(), m.Address, time.Time{})
	contains(t, surface.Explain(err), "ChannelMessage.Read.Group")
	st.SkipIfUnchecked(t)
}

// client makes a call as the Playground's own page does.
func (p played) client(path string, body []byte) gjson.Result {
	p.Helper()
	response, err := p.Client.Post(tt.PlaygroundURL+"/_conversation/v1"+path, "application/json", bytes.NewReader(body))
	must(p.T, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(p.T, err)
	if response.StatusCode != http.StatusOK {
		p.Fatalf("%s gave %s", path, answer)
	}
	return gjson.ParseBytes(answer)
}

func (p played) say(conversation string) chat.Inbound {
	p.Helper()
	p.client("/conversations/"+url.PathEscape(conversation)+"/messages", st.JSON(
		`{"from":{"id":%s},"text":%s,"textFormat":"plain","mentions":[{"mentioned":{"id":%s},"text":%s}]}`,
		"29:"+tt.Ana, tt.Mention+" hello", "28:"+tt.AppID, tt.Mention))
	sandboxtest.Eventually(p, "the message is delivered", func() bool { return len(p.sink.Received()) > 0 })
	return p.sink.Take()[0]
}

// shows waits until people are shown some text, and gives that event.
func (p played) shows(text string) string {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
	defer cancel()
	for {
		_, event, err := p.screen.Read(ctx)
		if err != nil {
			p.Fatalf("%q was not shown: %v", text, err)
		}
		if strings.Contains(string(event), text) {
			return string(event)
		}
	}
}

func (p played) answers(m chat.Inbound) {
	ctx := p.Context()
	must(p.T, p.App.SetStatus(ctx, m, "is thinking"))
	id, err := p.App.Post(ctx, m.Address, "key", chat.View{Label: "[label]", Body: "On it."})
	must(p.T, err)
	contains(p.T, p.shows("On it."), m.Thread.ID)
	must(p.T, p.App.Edit(ctx, m.Address, id, chat.View{Label: "[label]", Body: "Mended."}))
	contains(p.T, p.shows("Mended."), string(id))
	for _, view := range st.Views(chat.OnCard) {
		_, err = p.App.Post(ctx, m.Address, "", view)
		must(p.T, err)
	}
	_, err = p.App.Post(ctx, m.Address, "", chat.View{Label: "[label]", Remark: "Finished.", Pings: m.Sender})
	must(p.T, err)
	contains(p.T, p.shows("Finished."), "<at>Someone</at>", "29:"+tt.Ana)
}

func (p played) reachesPeople(m chat.Inbound) {
	ctx := p.Context()
	must(p.T, p.App.NotifyPrivately(ctx, m, chat.View{Label: "[label]", Remark: "For you."}))
	contains(p.T, p.shows("For you."), tt.DM(tt.Ana))
	channel, _, err := p.App.Locate(ctx, surface.Target{Channel: tt.Standard})
	must(p.T, err)
	root, err := p.App.Post(ctx, channel, "", chat.View{Label: "[label]", Body: "News."})
	must(p.T, err)
	channel.Thread.ID = string(root)
	_, err = p.App.Post(ctx, channel, "", chat.View{Label: "[label]", Body: "More news."})
	must(p.T, err)
	contains(p.T, p.shows("More news."), string(root))
}
