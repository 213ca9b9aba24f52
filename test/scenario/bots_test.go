package scenario

import (
	"fmt"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/test/connectortest"
	"parley/test/slacktest"
)

// The payloads here are composed by the fake.

const alerts = "B0ALERTS"

func namesBots(ids ...chat.PersonID) func(*world) {
	return func(w *world) { w.settings.Bots.Named = ids }
}

// alert is a workflow's top-level post, and botReply a bot's reply.
func (w *world) alert(channel, text string) message {
	defer w.pass(1500 * time.Millisecond)
	return w.Workflow("Alerts", channel, text)
}

func (w *world) botReply(bot string, in message, text string) message {
	defer w.pass(1500 * time.Millisecond)
	return w.Post(message{Subtype: "bot_message", BotID: bot, Channel: in.Channel, ThreadTS: in.Thread(), Text: text})
}

func TestBOT1OnlyANamedBotStartsATurn(t *testing.T) {
	scenario(t, func(w *world) {
		refused := w.alert(general, w.echo.Mention()+" {say looked}")
		w.wantText(w.wantWhy(refused, route.FromBot), "`allow_bots`", "Its id is "+alerts+".")
		w.wantPrompts(0)

		namesBots(alerts)(w)
		w.reload()
		asked := w.alert(general, w.echo.Mention()+" {say looked}")
		w.want(asked, "looked")
		w.wantWhy(asked, route.NamedBot)
		w.wantPrompt("No person wrote the next message", `<parley-message from="Alerts" id="B0ALERTS" bot="true">`)
		w.want(w.alert(slacktest.Help, "{say watched}"), "watched")

		w.wantWhy(w.alert(general, "{say unwatched}"), route.BotNoMention)
		w.wantWhy(w.botReply(alerts, asked, "{say followed}"), route.BotNoMention)
		w.wantWhy(w.botReply("B0OTHER", asked, w.echo.Mention()+" {say other}"), route.FromBot)
		w.reply(ana, asked, "{say for a person}")
		w.want(asked, "looked", "for a person")
	}, func(w *world) {
		w.settings.Allow = route.Allow{Everyone: true}
		w.watch = map[string][]string{"echo": {"#help"}}
	})
}

func TestBOT2NeitherAnAgentNorAnAppInAPersonsNameCanBeNamed(t *testing.T) {
	scenario(t, func(w *world) {
		asks := w.echo.Mention() + " {say hi}"
		byAgent := w.Post(message{User: w.scout.User, BotID: w.scout.Bot, Channel: general, Text: asks})
		w.Post(message{User: w.echo.User, BotID: w.echo.Bot, Channel: general, Text: asks})
		asAna := w.Post(message{User: ana, BotID: "B0ASSISTANT", Channel: general, Text: asks})
		w.pass(5 * time.Second)
		w.wantWhy(byAgent, route.FromAgent)
		w.wantWhy(asAna, route.BotAsPerson)
		w.wantPrompts(0)
	}, func(w *world) {
		namesBots(chat.PersonID(w.scout.User), chat.PersonID(w.scout.Bot), chat.PersonID(w.echo.User), ana)(w)
	})
}

func TestBOT3TheRateHoldsAcrossThreadsAndRestarts(t *testing.T) {
	scenario(t, func(w *world) {
		asks := w.echo.Mention() + " {say looked}"
		for range 2 * route.DefaultBotRate {
			w.Workflow("Alerts", general, asks)
		}
		w.pass(time.Minute)
		w.wantPrompts(route.DefaultBotRate)
		w.crash()
		w.start()
		w.pass(50 * time.Minute)
		over := w.alert(general, asks)
		w.want(over)
		w.wantText(w.wantWhy(over, route.BotOverRate), "`bot_rate`")
		w.wantWhy(w.reply(ana, over, "so what now?"), route.NotOwnThread)
		other := w.Workflow("Deploys", general, asks)
		w.pass(10 * time.Minute)
		w.want(other, "looked")
		w.want(w.alert(general, asks), "looked")
	}, namesBots(alerts, "B0DEPLOYS"))
}

func TestBOT4BotsCannotKeepAThreadGoing(t *testing.T) {
	scenario(t, func(w *world) {
		asks := w.echo.Mention() + " {say again}"
		root := w.alert(general, asks)
		var last message
		for i := range 2 * route.MaxBotsInARow {
			if i == route.MaxBotsInARow {
				w.pass(2 * time.Hour) // time does not begin the count again
			}
			last = w.botReply([]string{alerts, "B0OTHER"}[i%2], root, asks)
		}
		w.wantPrompts(route.MaxBotsInARow)
		w.wantWhy(last, route.BotNeedsPerson)
		if posts := w.echo.Posts(root); len(posts) != route.MaxBotsInARow {
			w.Errorf("the thread has %q", posts)
		}
		w.reply(ana, root, "{say go on}")
		w.wantWhy(w.botReply(alerts, root, asks), route.NamedBot)
	}, namesBots(alerts, "B0OTHER"))
}

func TestBOT5ABotGivesNoCommandAndCutsNoTurnShort(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.alert(general, w.echo.Mention()+" {tool 20s}{say one}")
		w.wantWhy(w.botReply(alerts, root, w.echo.Mention()+" !stop"), route.BotCommand)
		w.botReply(alerts, root, w.echo.Mention()+" {say two}")
		w.pass(time.Minute)
		w.want(root, "Worked for 20s · shell|one", "Waiting for the current turn to finish.", "two")
	}, namesBots(alerts))
}

func TestBOT5ABotNeitherAnswersNorApproves(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.alert(general, w.echo.Mention()+" {use ask question=Which?}")
		asked := w.waiting()
		w.wantWhy(w.botReply(alerts, root, w.echo.Mention()+" !approve"), route.BotCommand)
		w.botReply(alerts, root, w.echo.Mention()+" the red one")
		if still := w.waiting(); still.ID != asked.ID {
			w.Errorf("%+v waits", still)
		}
		w.reply(ben, root, "the blue one")
		w.pass(5 * time.Second)
		w.agent.with(func() { w.wantText(w.agent.results[0], "the blue one") })
	}, namesBots(alerts), operator("slack:"+ben))
}

func TestBOT5ABotRunsNoRepositoryCommand(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.putInTree(".claude/commands/review.md", "Review it.")
		w.botReply(alerts, root, w.echo.Mention()+" /review")
		w.wantPrompt("/review", "!Review it.")
		w.reply(ana, root, w.echo.Mention()+" /review")
		w.wantPrompt("Review it.")
	}, namesBots(alerts))
}

func TestBOT5ABotHasNoPersonalConnection(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		asked := w.alert(general, w.echo.Mention()+" {use bank_balance}")
		w.wantText(w.said(asked), "no such tool")

		// Not even one that an account has which claims the bot's id.
		w.users = []account.Account{{
			Name: "ana", Role: account.Member, Identities: []chat.Identity{"slack:" + ana, "slack:" + alerts}, Configured: true,
		}}
		w.reload()
		w.connectBank(ana, "ana")
		w.wantText(w.said(w.alert(general, w.echo.Mention()+" {use bank_balance}")), "no such tool")
		w.wantPrompt("!has not connected")
		asked = w.ask("{use bank_balance}")
		w.pass(5 * time.Second)
		w.wantText(fmt.Sprint(screen(w.echo, asked)), "so it went to")
	}, namesBots(alerts), withBank(new(connectortest.Bank), connector.ByToken))
}

func TestBOT6TheSharedLoginPays(t *testing.T) {
	scenario(t, func(w *world) {
		w.wantWhy(w.ask("{call}"), route.NoLogin)
		asked := w.alert(general, w.echo.Mention()+" {call}{say paid}")
		w.pass(5 * time.Second)
		w.wantText(w.last(asked).String(), "paid")
	}, namesBots(alerts), func(w *world) { w.settings.PerPerson = true })
}

func TestBOT6ABotThatIsNoLongerNamedLosesItsPlace(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 20s}")
		w.botReply(alerts, root, w.echo.Mention()+" {say two}")
		namesBots()(w)
		w.reload()
		w.pass(time.Minute)
		w.wantPrompts(1)
	}, namesBots(alerts), func(w *world) { w.settings.Allow = route.Allow{Everyone: true} })
}

func TestBOT6ABotsPullRequestIsFollowedWhileTheBotIsNamed(t *testing.T) {
	for name, allow := range map[string]route.Allow{"members": {Members: true}, "everyone": {Everyone: true}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				p := w.pullFrom(w.alert(general, w.echo.Mention()+" "+openPull))
				p.fail("test")
				w.wantText(p.story(), "Fixed.")
				namesBots()(w)
				w.reload()
				p.push()
				p.fail("test")
				w.wantText(p.story(), "Alerts, who asked for the pull request, has lost access")
				w.wantPrompts(2)
			}, withPulls, namesBots(alerts), func(w *world) { w.settings.Allow, w.settings.PerPerson = allow, true })
		})
	}
}
