package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	dt "parley/test/discordtest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

// The payloads here are composed by the fakes.

func TestARRIVE1ALongTurnEndsWithALineThatMentionsItsSpeaker(t *testing.T) {
	scenario(t, func(w *world) {
		long := w.ask("{tool 2m}{say Mended.}")
		short := w.ask("{tool 50s}{say Quick.}")
		stopped := w.ask("{tool 9m}")
		w.pass(90 * time.Second)
		w.reply(ana, stopped, "!stop")
		w.pass(time.Minute)
		w.want(long, "Worked for 2m00s · shell|Mended.")
		w.wantPings(long, ready(ana))
		if w.echo.Pings(long)[0].At.Before(w.last(long).At) {
			w.Error("the line came before the answer")
		}
		w.wantPings(short)
		w.wantPings(stopped)

		w.reply(ben, long, "{tool 9m}")
		w.pass(2 * time.Minute)
		w.restart()
		w.pass(10 * time.Second)
		w.wantPings(long, ready(ana), "<@"+ben+"> The work ended before it was finished.")
	})
}

func TestARRIVE1TheClosingLineComesOnceThroughACrashAndALostResponse(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{tool 61s}{say Mended.}")
		w.FailOnce("chat.postMessage", slacktest.Fault{Lost: true})
		w.pass(time.Minute)
		w.wantPings(root, ready(ana))
		w.crash()
		w.start()
		w.pass(time.Minute)
		w.want(root, "Worked for 1m01s · shell|Mended.")
		w.wantPings(root, ready(ana))
	})
}

func TestARRIVE1TheClosingLineNotifiesOnTeamsAndDiscord(t *testing.T) {
	scenario(t, func(w *world) {
		const orders = " {tool 2m}{say Mended.}"
		thread := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+orders)
		root := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+orders)
		w.pass(3 * time.Minute)

		posts, messages := w.teams.In(thread), w.discord.In(root.ID)
		if len(posts) != 2 || len(messages) != 2 {
			w.Fatalf("Teams has %v, and Discord %v", posts, messages)
		}
		w.wantText(posts[0].Text()+messages[0].Text(), "Mended.")
		w.wantText(posts[1].Text(), "The answer is ready.")
		w.wantText(messages[1].Text(), "The answer is ready.")
		w.same(posts[0].Pings()+messages[0].Pinged, "")
		w.same(posts[1].Pings()+" "+messages[1].Pinged, "29:"+tt.Ana+" "+dt.Ana)
	}, onTeams, onDiscord)
}

func ready(speaker string) string { return "<@" + speaker + "> The answer is ready." }

// wantPings checks the lines by which echo has notified people in a thread.
func (w *world) wantPings(in message, lines ...string) {
	w.Helper()
	var got []string
	for _, m := range w.echo.Pings(in) {
		got = append(got, m.Plain())
	}
	if !slices.Equal(got, lines) {
		w.Errorf("people were notified with %q, want %q", got, lines)
	}
}

func TestARRIVE2AnAnswerWhoseEditsAreAllRefusedEndsAsOneMessage(t *testing.T) {
	for _, code := range []string{"cant_update_message", "edit_window_closed", "a_new_refusal"} {
		for name, lost := range map[string]bool{"": false, " and a response is lost": true} {
			t.Run(code+name, func(t *testing.T) {
				scenario(t, func(w *world) {
					root := w.ask(strings.Repeat("{say a}{wait 3s}", 10))
					losesNext := lost
					w.Inject(func(c slacktest.Call) (f slacktest.Fault) {
						switch c.Method {
						case "chat.update":
							f.Code = code
						case "chat.postMessage":
							f.Lost, losesNext = losesNext, false
						}
						return f
					})
					w.pass(time.Minute)
					w.want(root, "Worked for 30s|aaaaaaaaaa")
					if n := len(w.Calls("chat.postMessage")); n != 2 {
						w.Errorf("%d messages were posted, want the first words and the answer", n)
					}
				})
			})
		}
	}
}
