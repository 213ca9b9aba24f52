package discord_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
)

// The responses in this file are composed from Discord's documentation, not recorded.

func TestDISCORD8WithoutAThreadAnAnswerIsAReplyThatCanBeFoundChangedAndAnswered(t *testing.T) {
	for _, forbidden := range []uint64{dt.CreateThreads, dt.SendInThreads} {
		listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
			ctx := t.Context()
			w.Forbid(dt.Channel, forbidden)
			w.Say(dt.Ana, dt.Channel, "why?")
			asked := only(t, sink)
			w.LoseResponse()
			if _, err := w.app.Post(ctx, asked.Address, "key", chat.View{Body: "draft"}); err == nil {
				t.Fatal("the response was not lost")
			}
			id, err := w.app.(surface.Finder).Find(ctx, asked.Address, "key", asked.SentAt)
			if err != nil {
				t.Fatal(err)
			}
			if err := w.app.(surface.Editor).Edit(ctx, asked.Address, id, chat.View{Body: "so"}); err != nil {
				t.Fatal(err)
			}
			w.Say(dt.Ben, dt.Channel, "lunch?")

			// Another node, or a later run, knows nothing but what Discord sends.
			w.app = w.Options.Open(w.Env())
			sink = surfacetest.Listen(t, w.app)
			w.ReplyTo(dt.Ana, w.In(dt.Channel)[0], "and then?")
			next := only(t, sink)
			if next.Thread != asked.Thread || next.Root || next.RepliesTo != dt.Self {
				t.Errorf("the follow-up is %+v", next)
			}
			file := strings.NewReader("x")
			err = w.app.(surface.Attacher).Attach(ctx, next.Address, "file", "a.txt", file, chat.View{Label: "L"})
			if err != nil {
				t.Fatal(err)
			}
			for _, answer := range w.In(dt.Channel) {
				if answer.Reference == nil || answer.Reference.ID != string(asked.ID) || answer.Pinged != "" {
					t.Errorf("an answer is %+v", answer)
				}
			}
			posts, err := w.app.(surface.HistoryReader).History(ctx, next.Address, time.Time{})
			if got := texts(posts); err != nil || got != "why? | so | and then? | L" {
				t.Errorf("the history is %q, %v", got, err)
			}
			for range 2 {
				if err := w.app.(surface.Deleter).Delete(ctx, asked.Address, id); err != nil || len(w.In(dt.Channel)) != 1 {
					t.Errorf("deleting leaves %+v, %v", w.In(dt.Channel), err)
				}
			}
		})
	}
}

func TestDISCORD8NoAnswerToAPrivateThreadOrADeletedQuestionShowsInTheChannel(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		w.Forbid(dt.Channel, dt.CreateThreads|dt.SendInThreads)
		w.Say(dt.Ana, w.AddChannel(dt.Place{Type: 12, Parent: dt.Channel}), "in private")
		private := only(t, sink)
		said := w.Say(dt.Ana, dt.Channel, "oops")
		deleted := only(t, sink)
		w.Delete(said)
		for _, asked := range []chat.Inbound{private, deleted} {
			_, err := w.app.Post(t.Context(), asked.Address, asked.Text, chat.View{Body: "an answer"})
			if err == nil || !surface.Classify(err).Final() || len(w.In(dt.Channel)) > 0 {
				t.Errorf("the answer to %q gives %v, and the channel has %+v", asked.Text, err, w.In(dt.Channel))
			}
		}
	})
}

func TestDISCORD8CheckNamesWhatTheBotLacks(t *testing.T) {
	for _, c := range []struct {
		channel         string
		forbidden       uint64
		watch           []string
		says, complains string
	}{
		{channel: dt.Channel, watch: []string{"#general", "#help", dt.Forum}, says: "echo"},
		{channel: dt.Channel, forbidden: dt.SendMessages | dt.CreateThreads, says: "echo"},
		{
			channel: dt.Channel, forbidden: dt.CreateThreads,
			says: "echo; in #general the bot lacks Create Public Threads, so it answers there with plain replies",
		},
		{
			channel: dt.Channel, forbidden: dt.CreateThreads | dt.ReadHistory, says: "echo",
			complains: "in #general the bot lacks Read Message History, Create Public Threads, so it cannot answer there",
		},
		{
			channel: dt.Forum, forbidden: dt.SendInThreads, watch: []string{"#help"}, says: "echo",
			complains: "in #help the bot lacks Send Messages in Threads, so it cannot answer there",
		},
	} {
		surfacetest.Bubble(t, func(t *testing.T) {
			w := newWorld(t)
			w.Forbid(c.channel, c.forbidden)
			says, err := w.app.(surface.Checker).Check(t.Context(), c.watch)
			if says != c.says || fmt.Sprint(err) != cmp.Or(c.complains, "<nil>") {
				t.Errorf("got %q, %v, want %+v", says, err, c)
			}
		})
	}
}

func TestDISCORD9APingNotifiesOnePersonAndNobodyElse(t *testing.T) {
	listening(t, func(t *testing.T, w *world, sink *surfacetest.Sink) {
		w.Say(dt.Ana, dt.Voice, "tell me")
		asked := only(t, sink)
		v := chat.View{Label: "[label]", Pings: asked.Sender, Remark: "Done, @everyone <@" + dt.Ben + "> https://a.test"}
		_, err := w.app.Post(t.Context(), asked.Address, "key", v)
		if err != nil || !w.app.Limits().Pings {
			t.Fatal(err)
		}
		if m := w.In(dt.Voice)[0]; m.Pinged != dt.Ana || !strings.HasPrefix(m.Text(), "[label] <@"+dt.Ana+"> Done") {
			t.Errorf("got %+v", m)
		}
	})
}

func TestDISCORD10NoCallRunsIntoABucketOrTheGlobalLimit(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		const channels, posts = 40, 12
		w := newWorld(t)
		var work sync.WaitGroup
		for range channels {
			to := chat.Address{Via: w.AddChannel(dt.Place{})}
			for i := range posts {
				work.Go(func() {
					id, err := surface.Retry(t.Context(), func() (chat.MessageID, error) {
						return w.app.Post(t.Context(), to, fmt.Sprint(to, i), chat.View{Body: "text"})
					})
					if err == nil {
						err = surface.Repeat(t.Context(), (*surface.Error).Temporary, func() error {
							return w.app.(surface.Editor).Edit(t.Context(), to, id, chat.View{Body: "more"})
						})
					}
					if err != nil {
						t.Error(err)
					}
				})
			}
		}
		work.Wait()
		if n := w.Overruns.Load(); n > 0 {
			t.Errorf("Discord refused %d calls", n)
		}
	})
}

func TestDISCORD10RoutesShareABucketAndChannelsDoNot(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		changeOften := func(channel string) {
			to := chat.Address{Via: channel}
			id, err := w.app.Post(t.Context(), to, channel, chat.View{Body: "text"})
			errs := []error{err, w.app.(surface.Deleter).Delete(t.Context(), to, "1")}
			for range 4 {
				errs = append(errs, w.app.(surface.Editor).Edit(t.Context(), to, id, chat.View{Body: "more"}))
			}
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
		}
		// The clock is synctest's.
		began := time.Now()
		changeOften(dt.Channel)
		changeOften(dt.Voice)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("one channel waited %v for another", waited)
		}
		changeOften(dt.Channel)
		if n := w.Overruns.Load(); n > 0 {
			t.Errorf("Discord refused %d calls", n)
		}
	})
}

func TestDISCORD10TheGlobalLimitHoldsEveryCallButAnInteractionsAnswer(t *testing.T) {
	listening(t, func(t *testing.T, w *world, _ *surfacetest.Sink) {
		w.PauseAll(time.Minute)
		for _, channel := range []string{dt.Channel, dt.Voice, dt.DM(dt.Ana)} {
			_, err := w.app.Post(t.Context(), chat.Address{Via: channel}, "key", chat.View{Body: "text"})
			if e := surface.Classify(err); e.Fault != surface.Throttled || e.RetryAfter != time.Minute {
				t.Errorf("got %+v", e)
			}
		}
		if answer := w.Slash(dt.Ana, "help"); !strings.Contains(answer.Raw, "help") || w.Overruns.Load() != 1 {
			t.Errorf("got %s, after %d calls were refused", answer.Raw, w.Overruns.Load())
		}
	})
}

func TestDISCORD10NoPauseIsLongerThanAnHour(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		w.PauseAll(48 * time.Hour)
		for range 2 {
			_, err := w.app.Post(t.Context(), chat.Address{Via: dt.Channel}, "key", chat.View{Body: "text"})
			if e := surface.Classify(err); e.Fault != surface.Throttled || e.RetryAfter != time.Hour {
				t.Errorf("got %+v", e)
			}
		}
	})
}

func TestLIFE7ARunInAThreadIsPostedThere(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		for _, root := range []dt.Message{w.Say(dt.Ana, dt.Channel, "here"), w.PostInForum(dt.Ana, "T", "there")} {
			to, _, err := w.app.(surface.Locator).Locate(t.Context(), surface.Target{Thread: linkTo(root)})
			if err != nil {
				t.Fatal(err)
			}
			to.Thread.ID += "/run"
			if _, err := w.app.Post(t.Context(), to, root.ID, chat.View{Body: "done"}); err != nil || len(w.In(root.ID)) != 1 {
				t.Errorf("the thread has %+v, %v", w.In(root.ID), err)
			}
		}
		_, _, err := w.app.(surface.Locator).Locate(t.Context(), surface.Target{Channel: "#help"})
		if !strings.Contains(fmt.Sprint(err), "no post in a forum") {
			t.Errorf("a forum as a whole gives %v", err)
		}
	})
}
