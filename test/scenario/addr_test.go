package scenario

import (
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/test/slacktest"
)

func TestADDR1WhoIsAddressed(t *testing.T) {
	scenario(t, func(w *world) {
		mention := w.ask("{say one}")
		w.wantWhy(w.reply(ben, mention, "{say two}"), route.OwnThread)
		w.want(mention, "one", "two")

		dm, watched := w.say(ana, w.echo.DM(ana), "{say direct}"), w.say(ana, slacktest.Help, "{say watched}")
		w.want(dm, "direct")
		w.want(watched, "watched")
		w.wantWhy(dm, route.Direct)
		w.wantWhy(watched, route.Watched)

		calls := len(w.Calls("users.info")) + len(w.Calls("chat.postMessage"))
		w.wantWhy(w.say(slacktest.Guest, general, "{say talk}"), route.NotMentioned)
		w.wantWhy(w.say(ana, slacktest.Private, "{say shared}"), route.SharedChannel)
		w.wantPrompts(4)
		if len(w.Calls("users.info"))+len(w.Calls("chat.postMessage")) != calls {
			w.Error("other talk cost a call")
		}
	}, func(w *world) {
		w.watch = map[string][]string{"echo": {"#Help", slacktest.Private}, "scout": {"#private"}}
	})
}

func TestADDR2Follow(t *testing.T) {
	const own, no, notOwn = route.OwnThread, route.NotFollowed, route.NotOwnThread
	for follow, want := range map[route.Follow][4]route.Reason{
		route.FollowOwn:    {own, own, notOwn, notOwn},
		route.FollowPosted: {own, no, no, no},
		route.FollowJoined: {own, own, route.JoinedThread, route.JoinedThread},
		route.FollowNever:  {no, no, no, no},
	} {
		t.Run(string(follow), func(t *testing.T) {
			scenario(t, func(w *world) {
				posted := w.Post(message{User: w.echo.User, BotID: w.echo.Bot, Channel: general, Text: "A report."})
				called := w.say(ana, general, "About lunch.")
				w.reply(ana, called, w.echo.Mention()+" {say hi}")
				roots := []message{posted, w.ask("{say hi}"), called, w.ask(w.scout.Mention() + " {say hi}")}
				w.restart()
				for i, root := range roots {
					w.wantWhy(w.reply(ben, root, "{say more}"), want[i])
				}
			}, func(w *world) { w.settings.Follow = follow })
		})
	}
}

func TestADDR2AReplyThatOvertakesItsRootIsAnswered(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.Slip(message{User: ana, Channel: general, Text: w.echo.Mention() + " first"})
		w.reply(ana, root, "{say second}")
		w.Redeliver(root)
		w.pass(5 * time.Second)
		if got := strings.Join(screen(w.echo, root), "|"); strings.Count(got, "second") != 1 {
			w.Errorf("got %q", got)
		}
	})
}

func TestADDR3AMessageForSomeoneElse(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.wantWhy(w.reply(ana, root, "ask "+w.scout.Mention()+" {say theirs}"), route.ForOtherAgent)
		w.wantWhy(w.reply(ana, root, "<@"+ben+"> {say for Ben}"), route.ForOtherPerson)
		w.reply(ana, root, "tell <@"+ben+"> {say two}")
		w.wantPrompt("tell @ben")
		w.want(root, "one", "two")
		if got := screen(w.scout, root); len(got) != 1 || got[0] != "theirs" {
			w.Errorf("scout shows %q", got)
		}
		w.wantWhy(w.say(ana, slacktest.Help, w.scout.Mention()+" hello"), route.ForOtherAgent)
	}, func(w *world) { w.watch = map[string][]string{"echo": {"#help"}} })
}

func TestADDR6OnlyAPersonsPostStartsOrInterrupts(t *testing.T) {
	scenario(t, func(w *world) {
		root, mention := w.ask("{tool 1m}{say done}"), w.echo.Mention()
		bot := w.Post(message{User: w.scout.User, BotID: w.scout.Bot, Channel: general, ThreadTS: root.TS,
			Text: mention + " {say bot}"})
		joined := w.Post(message{User: ben, Subtype: "channel_join", Channel: general, Text: mention + " joined"})
		w.Unfurl(root)
		talk := w.say(ana, general, "`"+mention+"`\n&gt; "+mention)
		w.pass(time.Minute)
		w.want(root, "Worked for 1m00s · shell|done")
		w.wantPrompts(1)
		w.wantWhy(bot, route.FromAgent)
		w.wantWhy(joined, route.SystemNotice)
		w.wantWhy(talk, route.NotMentioned)
	})
}

func TestADDR8OthersAreToldPrivatelyAndSeldom(t *testing.T) {
	scenario(t, func(w *world) {
		running := w.ask("{tool 1m}")
		for _, person := range []string{slacktest.Guest, slacktest.Outsider} {
			root := w.say(person, general, w.echo.Mention()+" {say hi}")
			w.wantWhy(root, route.NotAllowed)
			w.wantWhy(w.reply(person, running, "!stop"), route.NotAllowed)
			w.want(root)
			if told := w.PrivateNotices(person); len(told) != 1 || !strings.Contains(told[0].Plain(), "ask the platform team") {
				w.Errorf("%s was told %q", person, told)
			}
		}
		w.pass(10 * time.Minute)
		w.reply(slacktest.Guest, running, "and now?")
		if told := w.PrivateNotices(slacktest.Guest); len(told) != 2 {
			w.Errorf("ten minutes later: %q", told)
		}
		w.want(running, "Worked for 1m00s · shell|The agent finished without saying anything.")

		w.settings.Allow = route.Allow{People: []chat.PersonID{slacktest.Guest}}
		w.restart()
		w.wantWhy(w.ask("{say hi}"), route.NotAllowed)
		w.want(w.say(slacktest.Guest, general, w.echo.Mention()+" {say hi}"), "hi")
	}, func(w *world) { w.settings.Contact = "the platform team" })
}

func TestADDR8AMemberIsNotRefusedForAnOutage(t *testing.T) {
	scenario(t, func(w *world) {
		w.FailFor(10*time.Second, slacktest.Fault{Status: 503})
		root := w.ask("{say hi}")
		w.pass(20 * time.Second)
		w.want(root, "hi")
	})
}

func TestADDR9AReasonIsKeptForSevenDays(t *testing.T) {
	scenario(t, func(w *world) {
		talk, asked := w.say(ana, general, "Lunch?"), w.ask("{say hi}")
		if got := w.wantWhy(asked, route.Mentioned); got != "It mentions echo. It was answered." {
			w.Errorf("got %q", got)
		}
		for _, c := range []struct {
			after time.Duration
			kept  bool
		}{{167 * time.Hour, true}, {2 * time.Hour, false}} {
			w.stop()
			w.pass(c.after)
			w.start()
			w.pass(time.Minute)
			if all, err := w.node.Ops.Explainer.Why(w.Context(), ops.Local, talk.TS); (len(all) == 2) != c.kept {
				w.Errorf("got %+v, %v", all, err)
			}
		}
		w.want(asked, "hi")
	})
}
