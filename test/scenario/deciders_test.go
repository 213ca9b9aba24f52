package scenario

import (
	"path"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/test/connectortest"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

func asksFor(tool string) func(*world) {
	return func(w *world) { w.settings.Policy = policy.Rules{{Tool: tool, Action: policy.Ask}} }
}

func TestASK6WhoeverBeganTheThreadMayAnswerWhileTheyAreServed(t *testing.T) {
	const question = ` {use ask question=Which? choices=["Red","Blue"]}`
	scenario(t, func(w *world) {
		for starter, may := range map[string]bool{ben: true, slacktest.Guest: false} {
			root := w.say(starter, general, "Lunch?")
			w.reply(ana, root, w.echo.Mention()+question)
			w.click(starter, w.card(root), "Red")
			if strings.Contains(w.said(root), ": Red") != may {
				w.Errorf("after the click by %s: %q", starter, screen(w.echo, root))
			}
		}
		root := w.ask(question)
		w.click(cy, w.card(root), "Blue")
		w.wantText(w.said(root), "Answered by op: Blue")

		// A reply on Teams does not say who wrote its root.
		thread := w.teams.Say(tt.Ben, tt.Channel, tt.Mention+" {say hi}")
		w.pass(time.Second)
		w.teams.Say(tt.Ana, thread, "{use ask question=Why?}")
		w.pass(time.Second)
		w.teams.Say(tt.Ben, thread, "because")
		w.wantText(w.inTeams(thread), ": because")
	}, onTeams, operator("slack:"+cy))
}

func TestASK6ALinkedMemberDecidesNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.users = append(w.users, account.Account{Name: "ana", Role: account.Member,
			Identities: []chat.Identity{"slack:" + ana}})
		w.reload()
		w.click(ana, w.card(w.ask("{want shell}")), "Approve")
		w.wantText(w.told(ana).Plain(), "you act here as a member")
		w.waiting()
	}, operator("slack:"+ben), asksFor("shell"))
}

func TestASK6AnApprovalThatNoOperatorCanReadIsDeniedAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		mia, admin := w.visitor("mia", account.Member), w.visitor("ada", account.Admin)
		w.wantText(mia.say(mia.dm(), "{want shell}"), "only the speaker can see this")
		at := mia.channel("hush", "private", "true", "roster", "echo")
		w.wantText(mia.say(at, "{want shell}"), "no operator can read this room")
		admin.do("/access/grant", "place", path.Base(at), "name", "ada")
		mia.say(at, "{want shell}")
		w.wantText(admin.get("/approvals"), "Approval needed: shell")
	}, asksFor("shell"))
}

func TestASK10EachAskLinksToItsPageOnlyWithAPublicURL(t *testing.T) {
	scenario(t, func(w *world) {
		w.wantAbsent(string(w.card(w.ask("{want shell}")).Blocks), "/approvals/")
		w.publicURL = consoleURL
		w.restart()
		for _, order := range []string{"{want shell}", "{use ask question=Why?}"} {
			root := w.ask(order)
			w.wantText(string(w.card(root).Blocks), `"url":"`+consoleURL+"/approvals/"+w.waiting().ID+`"`)
			w.reply(ana, root, "!stop")
		}
	}, operator("slack:"+ben), asksFor("shell"))
}

func TestASK1ASK4DiscordLeavesTypedAnswersAndEditsToTheConsole(t *testing.T) {
	scenario(t, func(w *world) {
		for order, want := range map[string]string{
			`{use ask question=When? fields=("type":"object","properties":("n":("type":"integer")))}`: "Answer it in the " +
				"console",
			"{use send channel=#help text=hi}": "It can be edited in the console",
		} {
			root := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" "+order)
			w.wantText(w.inDiscord(root.ID), want)
			var buttons string
			for _, m := range w.discord.In(root.ID) {
				buttons += string(m.Components)
			}
			w.wantText(buttons, consoleURL+"/approvals/")
			w.wantAbsent(buttons, `"Answer"`, "Edit and approve")
		}
	}, onDiscord, operator("discord:"+dt.Ben), func(w *world) { w.publicURL = consoleURL })
}

func TestASK4ParleysOwnCallsCanBeEdited(t *testing.T) {
	scenario(t, func(w *world) {
		w.click(ben, w.card(w.ask("{use send user="+cy+" text=draft}")), "Edit and approve")
		w.echo.Submit(ben, w.Form(ben), map[string]string{"text": "final"})
		w.pass(2 * time.Second)
		w.same(w.echo.DMs(cy)[0].Body(), "final")
	}, operator("slack:"+ben))
}

func TestTURN12SHOW1WaitingForAPersonIsNoSilenceAndShowsNoStatusLine(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{want shell}{wait 1h}")
		w.pass(time.Second)
		w.wantStatus(root, "")
		w.pass(25 * time.Minute)
		w.click(ben, w.card(root), "Approve")
		w.wantStatus(root, "is thinking")
		w.same(w.newest().Turn, "running")
	}, operator("slack:"+ben), asksFor("shell"))
}

func TestASK13AHeldTurnTakesNoSteeringFromItsOwnSpeaker(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 2s}{say a}")
		w.reply(ana, root, "{say b}")
		w.want(root, waiting, "a", "b")
	}, onMessage(route.Steer), func(w *world) { w.settings.HoldAlways = true })
}

func TestASK13NoPersonalConnectionIsOfferedWhereThereIsNoPrivateReply(t *testing.T) {
	scenario(t, func(w *world) {
		w.users = []account.Account{{Name: "ana", Role: account.Member,
			Identities: []chat.Identity{"slack:" + ana, "github:1"}, Configured: true}}
		w.reload()
		w.connectBank(ana, "ana")
		w.same(w.inGitHub(w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo {use bank_balance}"})), "there is no such tool")
		w.wantPrompt("!has not connected")
	}, withBank(new(connectortest.Bank), connector.ByToken), onGitHub)
}

func TestAUTH5EachRoleMayDoWhatThoseBelowItMay(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{say hi}")
		id, ctx, o := w.newest().ID, w.Context(), w.node.Ops
		for rank, role := range account.Roles {
			by := ops.SignedIn(account.Account{Name: string(role), Role: role})
			_, read := o.Transcript(ctx, by, id, 0, 1)
			_, write := o.Start(ctx, by, ops.Send{Agent: "echo", Text: "!help"})
			_, operate := o.SetBudget(ctx, by, id, 1)
			_, administer := o.People.SetUser(ctx, by, account.Account{Name: "kim"})
			_, own := o.People.SetUser(ctx, by, account.Account{Name: "boss", Role: account.Owner})
			for needs, err := range []error{read, write, operate, administer, own} {
				if (err == nil) != (rank >= needs) {
					w.Errorf("a %s, at what needs a %s: %v", role, account.Roles[needs], err)
				}
			}
		}
	})
}
