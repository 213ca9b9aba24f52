package scenario

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/people/account"
	"parley/test/slacktest"
)

func (w *world) wantScout(in message, shown ...string) {
	w.Helper()
	if got := screen(w.scout, in); !slices.Equal(got, shown) {
		w.Errorf("scout shows\n%q, want\n%q", got, shown)
	}
}

func TestADDR4EachAnswersOnceAndTheyStartInOrder(t *testing.T) {
	scenario(t, func(w *world) {
		// scout's look-ups are slow, so echo would otherwise be first.
		w.scout.Slow("users.info", 300*time.Millisecond)
		both := w.scout.Mention() + " then " + w.echo.Mention() + " " + w.scout.Mention()
		root := w.Say(ana, general, both+" {wait 10ms}{say hi}{tool 10s}")
		w.pass(time.Second)
		first, second := w.scout.Posts(root)[0], w.echo.Posts(root)[0]
		if timeOfTS(first).After(timeOfTS(second)) || timeOfTS(second).Sub(timeOfTS(first)) > 100*time.Millisecond {
			w.Errorf("scout began at %s and echo at %s", first.TS, second.TS)
		}
		w.reply(ana, root, w.scout.Mention()+" !stop")
		w.pass(time.Minute)
		w.want(root, "Worked for 10s · shell|hi")
		w.wantScout(root, "Worked for 1s · shell|hi|Stopped.")
	})
}

func timeOfTS(m message) time.Time { return append(m.Earlier, m)[0].At }

func TestADDR5NobodyAnswersInASharedChannel(t *testing.T) {
	scenario(t, func(w *world) {
		w.wantWhy(w.say(ana, slacktest.Help, "anyone?"), route.SharedChannel)
		w.wantPrompts(0)
	}, func(w *world) { w.watch = map[string][]string{"echo": {"#help"}, "scout": {slacktest.Help}} })
}

func TestADDR7ACommandGoesToTheAgentThatAnsweredLast(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.reply(ana, root, w.scout.Mention()+" {say two}")
		w.restart()
		w.wantWhy(w.reply(ana, root, "!new"), route.NotLast)
		w.reply(ana, root, "{say three}")
		w.reply(ana, root, "!stop")
		w.want(root, "one", "three", "Nothing is running here.")
		w.wantScout(root, "two", afresh)
	})
}

func TestTURN2RenamingKeepsConversations(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.settings.Handle = "echo-two"
		w.restart()
		w.reply(ana, root, "{say two}")
		w.wantPrompt("!transcript", "!context")
		w.wantText(w.agent.instructions, "You are echo-two")
		w.want(root, "one", "two")
	})
}

func (w *world) wake(wake ops.Wake, key string) message {
	w.Helper()
	wake.Agent = "echo"
	woken, err := w.node.Ops.Wake(w.Context(), wake, key)
	if err != nil {
		w.Fatal(err)
	}
	w.pass(1500 * time.Millisecond)
	channel, ts, _ := strings.Cut(woken.Thread, "/")
	return message{Channel: channel, TS: ts}
}

func TestTURN15AWakeBecomesAnOrdinaryThread(t *testing.T) {
	scenario(t, func(w *world) {
		w.FailOnce("chat.postMessage", slacktest.Fault{Lost: true})
		wake := ops.Wake{Channel: "#Help", Text: "<!here> {tool 1h}"}
		root := w.wake(wake, "key")
		if again := w.wake(wake, "key"); again.TS != root.TS || root.Channel != slacktest.Help {
			w.Errorf("got %+v and %+v", root, again)
		}
		w.wantPrompt(`<parley-message from="wake"`)
		w.reply(ben, root, "{say interrupted}")
		w.wake(ops.Wake{Thread: w.last(root).Link(), Text: "{say more}"}, "")
		w.want(root, "<!here> {tool 1h}", "Worked for 3s · shell|Interrupted by a newer message.", "interrupted", "more")
		if w.agent.starts != 1 || len(w.Calls("chat.postMessage")) != 4 {
			w.Errorf("%d starts and %d posts", w.agent.starts, len(w.Calls("chat.postMessage")))
		}

		dm := w.wake(ops.Wake{User: "ana", Text: "{say hello}"}, "")
		w.want(dm, "{say hello}", "hello")
		if dm.Channel != w.echo.DM(ana) {
			w.Errorf("got %+v", dm)
		}

		for want, wake := range map[string]ops.Wake{
			"exactly one": {User: ana, Channel: general}, "user_not_found": {User: "nobody"}, "invite it": {Channel: "#gone"},
			"thread_not_found": {Thread: general + "/1.000001"}, "CHANNEL/TS": {Thread: "soon"},
			"channel_not_found": {Channel: "C0GONE"},
		} {
			wake.Agent, wake.Text = "echo", "hello"
			_, err := w.node.Ops.Wake(w.Context(), wake, "")
			refusal, ok := errors.AsType[*ops.Refusal](err)
			if !ok || refusal.Fault != ops.Invalid || !strings.Contains(refusal.Say, want) {
				w.Errorf("%+v: got %v", wake, err)
			}
		}
	}, func(w *world) {
		w.users = []account.Account{{Name: "ana", Identities: []chat.Identity{"slack:" + ana}}}
	})
}

func TestADDR7OnlyOneAgentTakesABareCommand(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.scout.Slow("users.info", 800*time.Millisecond)
		w.Reply(ana, root, w.scout.Mention()+" {say two}")
		w.pass(500 * time.Millisecond)
		w.reply(ana, root, "!new")
		w.pass(5 * time.Second)
		if all := append(screen(w.echo, root), screen(w.scout, root)...); strings.Count(strings.Join(all, ""), afresh) != 1 {
			w.Errorf("got %q", all)
		}

		// TURN-6: a stop needs no mention, even where other messages do.
		root = w.say(ben, general, "Lunch?")
		w.reply(ana, root, w.echo.Mention()+" {tool 1h}")
		w.wantWhy(w.reply(ana, root, "!deploy"), route.NotOwnThread)
		w.reply(ana, root, "!stop")
		w.want(root, "Worked for 3s · shell|Stopped.")
	})
}
