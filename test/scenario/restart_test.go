package scenario

import (
	"strings"
	"testing"
	"time"

	"parley/internal/domain/route"
	"parley/test/slacktest"
)

const (
	stopping = `The server is stopping, so this turn was cut short. Reply "continue" to keep it going.`
	wentDown = `The server went down during this turn, so it was cut short. Reply "continue" to keep it going.`
)

func TestTURN3EveryFormOfAMessageIsAnsweredOnce(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say once}")
		w.Redeliver(root)
		w.restart()
		w.Redeliver(root)
		w.pass(time.Minute)
		w.want(root, "once")
		w.wantPrompts(1)
	})
}

func TestTURN3WhatWasSentWhileDownIsCaughtUp(t *testing.T) {
	var before message
	scenario(t, func(w *world) {
		known := w.ask("{say one}")
		w.stop()
		old := w.ask("{say old}")
		w.pass(time.Hour)
		fresh, dm := w.ask("{say fresh}"), w.say(ana, w.echo.DM(ana), "{say direct}")
		w.reply(ben, known, "{say two}")
		w.pass(10 * time.Minute)
		w.start()
		w.pass(time.Minute)
		w.want(before)
		w.want(known, "one", "two")
		w.want(fresh, "fresh")
		w.want(dm, "direct")
		w.want(old, "A message here was sent over an hour ago, while Parley was out of reach. Please send it again if "+
			"you still need an answer.")
		w.wantWhy(old, route.TooOld)
	}, func(w *world) {
		before = w.Slip(message{User: ana, Channel: general, Text: w.echo.Mention() + " {say too early}"})
		w.pass(time.Minute)
	})
}

func TestTURN3WhatAMuteSocketSwallowedIsCaughtUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.echo.Mute()
		root := w.Slip(message{User: ana, Channel: general, Text: w.echo.Mention() + " {say heard}"})
		w.pass(25 * time.Second)
		w.want(root, "heard")
	})
}

func TestTURN13Drain(t *testing.T) {
	scenario(t, func(w *world) {
		short, long, wordless := w.ask("{wait 15s}{say finished}"), w.ask("{say So far.}{wait 1h}"), w.ask("{wait 1h}")
		w.reply(ben, long, "{say waited}")
		var during message
		time.AfterFunc(time.Second, func() { during = w.Say(ana, general, w.echo.Mention()+" {say afterwards}") })
		w.stop()
		w.want(short, "Worked for 15s|finished")
		w.want(wordless, "Worked for 23s|"+stopping)
		w.wantStatus(long, "")

		w.start()
		w.pass(5 * time.Second)
		w.want(long, "Worked for 25s|So far.|"+stopping, waiting, "waited")
		w.want(during, "The server is stopping. This will be answered when it is back.", "afterwards")
	})
}

func TestTURN13AnUnreachableThreadIsToldAfterTheRestart(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 1h}")
		w.FailFor(time.Minute, slacktest.Fault{Status: 503})
		w.restart()
		w.pass(time.Minute)
		w.want(root, "Worked for 22s|"+stopping)
		w.wantStatus(root, "")
	})
}

func TestTURN14ATurnThatReachedTheModelIsNotRepeated(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say So far.}{tool 1h}")
		w.reply(ben, root, "{say waited}")
		w.crash()
		w.wantStatus(root, "processing")
		w.start()
		w.want(root, "Cut short · shell|So far.|"+wentDown, waiting, "waited")
		w.wantStatus(root, "")
		w.wantPrompts(2)
	}, func(w *world) { w.stopButton = true })
}

func TestTURN14ATurnThatHadNotRunsAgain(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say answered}")
		w.crash()
		w.agent.startsIn = 0
		w.start()
		w.want(root, "Cut short|The server went down before this turn began, so it is starting again.", "answered")
		w.wantPrompts(1)
	}, func(w *world) { w.agent.startsIn = time.Hour })
}

func TestTURN14AFinishedAnswerIsStillDeliveredOnce(t *testing.T) {
	for name, fault := range map[string]slacktest.Fault{"never posted": {Status: 503},
		"posted unknowingly": {Lost: true}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.FailOnce("chat.postMessage", fault)
				root := w.Say(ana, general, w.echo.Mention()+" {say finished}")
				w.pass(500 * time.Millisecond)
				w.crash()
				w.start()
				w.want(root, "finished")
				w.wantPrompts(1)
			})
		})
	}
}

func TestTURN4ALiveReplyDoesNotOvertakeTheCatchUp(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.stop()
		w.Slip(message{User: ana, Channel: general, ThreadTS: root.TS, Text: "{say older}"})
		w.Inject(func(c slacktest.Call) (f slacktest.Fault) {
			if c.Method == "conversations.history" {
				f.Status = 429
			}
			return f
		})
		w.start()
		w.reply(ana, root, "{say newer}")
		if got := strings.ReplaceAll(strings.Join(screen(w.echo, root), ""), waiting, ""); got != "oneoldernewer" {
			w.Errorf("got %q", got)
		}
	}, onMessage(route.Queue))
}

func TestTURN3AnUnknownBlockOrABrokenChannelHoldsNothingUp(t *testing.T) {
	scenario(t, func(w *world) {
		odd := w.Post(message{BotID: "B0CI", Channel: slacktest.Help, Text: "A deploy.",
			Blocks: []byte(`[{"type":"actions","elements":[{"type":"novel"}]}]`)})
		w.say(ana, general, "Lunch?")
		w.stop()
		w.Slip(message{User: ana, Channel: odd.Channel, ThreadTS: odd.TS, Text: w.echo.Mention() + " {say heard}"})
		w.Inject(func(c slacktest.Call) (f slacktest.Fault) {
			if c.Args.Get("channel") == general {
				f.Status = 500
			}
			return f
		})
		w.start()
		w.want(odd, "heard")
		w.wantPrompt("A deploy.")
	})
}

func TestTURN3AMessageThatWasStoredBeforeACrashDoesNotOvertakeOneThatWasMissed(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say zero}")
		w.stop()
		w.Slip(message{User: ana, Channel: general, ThreadTS: root.TS, Text: "{say one}"})
		w.echo.Slow("conversations.replies", 5*time.Second)
		w.start()
		w.reply(ana, root, "{say two}")
		w.crash()
		w.echo.Slow("auth.test", 2*time.Second)
		w.start()
		w.pass(time.Minute)
		var said string
		for _, post := range w.echo.Posts(root) {
			said += post.Body()
		}
		w.same(said, "zeroonetwo")
	}, func(w *world) { w.settings.OnMessage = route.Queue })
}
