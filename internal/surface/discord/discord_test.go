package discord_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

type world struct {
	*dt.Discord
	app    surface.Surface
	newest dt.Message
}

func newWorld(t *testing.T) *world {
	w := &world{Discord: dt.New(t, webtest.InMemory)}
	w.app = w.Options.Open(w.Env())
	return w
}

func (w *world) Surface() surface.Surface { return w.app }

func (w *world) Mention(bot bool, text string) {
	by := dt.Ana
	if bot {
		by = dt.Robot
	}
	w.newest = w.Say(by, dt.Channel, dt.Mention+" "+text)
}

func (w *world) Reply(in chat.Thread, text string) { w.newest = w.Say(dt.Ana, in.ID, text) }
func (w *world) Again()                            { w.Dispatch("MESSAGE_CREATE", surface.JSON(w.newest)) }

func (w *world) Shown(in chat.Thread) (all []string) {
	for _, m := range w.In(in.ID) {
		all = append(all, m.Text())
	}
	return all
}

func TestContract(t *testing.T) {
	surfacetest.Run(t, func(t *testing.T) surfacetest.World { return newWorld(t) })
}

func TestADDR6TheSamplesAreRead(t *testing.T) {
	samples := surfacetest.Samples(t, "discord")
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		w.Dispatch("THREAD_CREATE", []byte(samples["thread-create"].Raw))
		click := samples["interaction-button"]
		modal := w.Interact([]byte(strings.Replace(click.Raw, click.Get("token").Str, "dummy-interaction-token", 1)))
		if modal.Get("custom_id").Str != click.Get("data.custom_id").Str {
			t.Errorf("the press led to %s", modal.Raw)
		}
		want := map[string]string{
			"message-from-bot":     "post bot",
			"message-in-thread":    "post",
			"message-mention":      "post root mention",
			"message-role-mention": "post root mention",
		}
		surfacetest.RequireSamples(t, samples, want)
		for name, described := range want {
			w.Dispatch("MESSAGE_CREATE", []byte(samples[name].Raw))
			if got := sink.Take(); surfacetest.Describe(got...) != described || got[0].Thread.Channel != dt.Channel {
				t.Errorf("%s is read as %+v", name, got)
			}
		}
		if len(samples) != len(want)+2 {
			t.Errorf("there are %d samples", len(samples))
		}
	})
}

func TestTURN3TheSessionIsResumedOrBegunAgain(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		var got []string
		upsets := []func(){
			func() {},
			func() { w.Reconnect(false) },
			func() { w.Mute.Store(true) },
			func() { w.Reconnect(true) },
		}
		for _, upset := range upsets {
			upset()
			w.Mention(false, "meanwhile")
			time.Sleep(10 * time.Minute)
			got = append(got, fmt.Sprint(len(sink.Take()), w.Sessions.Load(), w.Resumes.Load(), sink.CatchUps()))
		}
		// What a lost session had is left to the catch-up that follows each connection.
		if want := []string{"1 1 0 1", "1 1 1 2", "1 1 2 3", "0 2 2 4"}; !slices.Equal(got, want) {
			t.Errorf("messages, sessions, resumes and catch-ups are %q, want %q", got, want)
		}
	})
}

func TestTURN3TheDaysSessionStartsAreNeverSpent(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		w.CloseWith.Store(4014)
		if err := w.app.Run(t.Context(), &surfacetest.Sink{}); !strings.Contains(fmt.Sprint(err), "Message Content Intent") {
			t.Errorf("got %v", err)
		}
		w.CloseWith.Store(0)
		w.Sessions.Store(960)
		surfacetest.Listen(t, w.app)
		time.Sleep(time.Hour)
		if w.Sessions.Load() != 960 {
			t.Errorf("%d were used", w.Sessions.Load())
		}
	})
}

// listening runs a test against an app that is connected.
func listening(t *testing.T, test func(*testing.T, *world, *surfacetest.Sink)) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		test(t, w, surfacetest.Listen(t, w.app))
	})
}

func TestADDR6QuotesAndCodeEndWhereDiscordEndsThem(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		for text, want := range map[string]int{
			"> it fails\n@ why?": 1, "```go\nx()```\n@ why?": 1, "see ```\nx()\n```\n@ why?": 1, "```x()``` @ why?": 1,
			"> a\n> @ b\nc": 0, ">>> a\n\n@ b": 0, "see ```a\n\n@ b```": 0,
		} {
			w.Say(dt.Ana, dt.Channel, strings.Replace(text, "@", dt.Mention, 1))
			if m := sink.Take()[0]; len(m.Mentions) != want {
				t.Errorf("%q is read as %q, with the mentions %v", text, m.Text, m.Mentions)
			}
		}
	})
}

func TestTURN3ARoleMentionOutlastsAnOutage(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		w.RolesDown.Store(true)
		w.Say(dt.Ana, dt.Channel, "<@&"+dt.Role+"> hello")
		time.Sleep(time.Minute)
		if got := surfacetest.Describe(sink.Take()...); got != "post root mention" {
			t.Errorf("got %q", got)
		}
	})
}

func TestTURN8AReplyInAChannelBringsWhatItRepliesTo(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		w.ReplyTo(dt.Ana, w.Say(dt.Ben, dt.Channel, "It fails."), dt.Mention+" why?")
		if m := sink.Take()[1]; !strings.HasSuffix(m.About, "It fails.") {
			t.Errorf("got %+v", m)
		}
	})
}

func TestSHOW7LinksStayWholeAndUnfurlNothing(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		w.Say(dt.Ana, dt.Voice, dt.Mention+" links?")
		const quiet = "[<https://a.test>](<https://a.test>),[b](<https://b.test/c_(d)>) `https://e.test`.\n\n" +
			"    <https://f.test>\n\n~~~\n<https://g.test/?h[]=1>\n~~~"
		// Rows need not be of one length.
		v := chat.View{Body: strings.NewReplacer("<", "", ">", "").Replace(quiet), Facts: [][]chat.Fact{{{}}, {{}, {}, {}}}}
		_, err := w.app.Post(t.Context(), sink.Take()[0].Address, "key", v)
		if err != nil || !strings.HasSuffix(w.In(dt.Voice)[0].Content, quiet) {
			t.Errorf("got %+v, %v", w.In(dt.Voice), err)
		}
	})
}

func TestROOM7AChannelThatEveryoneCannotSeeIsPrivate(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		for _, closed := range []bool{false, true} {
			w.Closed.Store(closed)
			place, err := w.app.(surface.ChannelDirectory).Place(t.Context(), chat.Thread{Channel: dt.Channel, ID: "1"})
			if err != nil || place.Private != closed {
				t.Errorf("got %+v, %v", place, err)
			}
			time.Sleep(time.Hour)
		}
	})
}
