package scenario

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface/room"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	"parley/test/slacktest"
	"parley/test/surfacetest"
	tt "parley/test/teamstest"
)

const scheduleReport = "!schedule " + everyFive + "{say report}"

func TestPLAN8InASlackDMEachRunHasAThreadThere(t *testing.T) {
	scenario(t, func(w *world) {
		w.setSchedule(ana, w.echo.DM(ana), everyFive+"{say report}")
		w.pass(5 * time.Minute)
		w.wantText(w.said(w.runRoots(w.echo.DM(ana), 1)[0]), "report")
		w.wantText(w.last(w.ask("!schedules")).Plain(), "There is no schedule here")
	})
}

func TestPLAN7AFailedLookUpOfItsChannelHidesNoSchedule(t *testing.T) {
	scenario(t, func(w *world) {
		refusal, viewer := slacktest.Fault{Code: "missing_scope"}, w.visitor("vic", account.Viewer)
		w.FailOnce("conversations.info", refusal)
		root := w.ask(scheduleReport)
		w.wantText(w.last(root).Plain(), "could not find out who reads this channel")

		// That has made the thread's conversation private.
		w.reply(ana, root, w.echo.Mention()+" "+scheduleReport)
		w.click(ana, w.card(root), "Set")
		id := w.scheduleIn(w.card(root).Footer())
		w.wantText(viewer.get("/schedules"), id)

		// A run looks its channel up after it has posted its thread's root.
		w.restart()
		var posted bool
		w.Inject(func(c slacktest.Call) slacktest.Fault {
			posted = posted || c.Method == "chat.postMessage"
			if posted && c.Method == "conversations.info" {
				return refusal
			}
			return slacktest.Fault{}
		})
		w.pass(5 * time.Minute)
		w.wantPrompts(1)
		w.wantText(viewer.get("/schedules"), id)
	})
}

func TestPLAN8OnDiscordARunInAPrivateChannelHasAThreadThere(t *testing.T) {
	scenario(t, func(w *world) {
		closed := []dt.Overwrite{
			{ID: dt.Guild, Deny: dt.ViewChannel}, {ID: dt.Ana, Allow: dt.ViewChannel}, {ID: dt.Role, Allow: dt.ViewChannel},
		}
		channel := w.discord.AddChannel(dt.Place{Name: "plans", Overwrites: closed})
		thread := w.discord.Say(dt.Ana, channel, dt.Mention+" "+scheduleReport).ID
		w.pass(4 * time.Second)
		posts := w.discord.In(thread)
		w.discord.Press(dt.Ana, posts[len(posts)-1], "Set")
		w.pass(5 * time.Minute)
		roots := w.discord.In(channel)
		w.same(w.inDiscord(roots[len(roots)-1].ID), "report")
		w.wantAbsent(w.visitor("vic", account.Viewer).get("/schedules"), "report")
	}, onDiscord)
}

func TestPLAN2PLAN8PLAN9TeamsGivesTheZoneAndAChatsReplyHasTheResult(t *testing.T) {
	scenario(t, func(w *world) {
		members := surfacetest.JSON(`"type":"message","text":%s,"localTimezone":"America/Chicago"`, scheduleReport)
		w.teams.Send(w.teams.Activity(tt.Ana, tt.DM(tt.Ana), members))
		w.pass(4 * time.Second)
		w.wantText(w.teams.NewestPost().Card.Raw, "America/Chicago, which is yours", "18:05 CST")
		w.teams.Press(tt.Ana, w.teams.NewestPost(), "Set")
		w.pass(5 * time.Minute)
		w.wantText(w.inTeams(tt.DM(tt.Ana)), "Set as schedule", "| report")
		w.teams.Say(tt.Ana, tt.DM(tt.Ana), "{say why}")
		w.wantText(w.inTeams(tt.DM(tt.Ana)), "| why")
		w.wantPrompt("a scheduled run of yours", "<parley-answer>\nreport", "{say why}")
		w.teams.Say(tt.Ana, tt.DM(tt.Ana), "{say more}")
		w.pass(4 * time.Second)
		w.wantPrompt("!a scheduled run of yours")

		set := w.teams.Say(tt.Ben, tt.Channel, tt.Mention+" !schedule `7 0 * * *` {say standup}")
		w.pass(4 * time.Second)
		w.teams.Press(tt.Ben, w.teams.NewestPost(), "Set")
		w.pass(2 * time.Minute)
		result := w.teams.NewestPost()
		if !strings.Contains(result.Text(), "standup") || result.Conversation == set {
			w.Errorf("the newest post is %+v", result)
		}
		w.teams.Say(tt.Ana, result.Conversation, "{say thanks}")
		w.wantText(w.inTeams(result.Conversation), "standup | thanks")
	}, onTeams)
}

func TestPLAN6PLAN8OnDiscordAPrivateThreadKeepsItsSchedule(t *testing.T) {
	scenario(t, func(w *world) {
		confirm := func(thread string) {
			w.pass(4 * time.Second)
			posts := w.discord.In(thread)
			w.discord.Press(dt.Ana, posts[len(posts)-1], "Set")
		}
		const mention = "<@&" + dt.Role + "> "
		private := w.discord.AddChannel(dt.Place{Type: 12, Parent: dt.Channel, Invited: []string{dt.Ana}})
		w.discord.Say(dt.Ana, private, mention+"!schedule `*/5 * * * *` {say hush}")
		confirm(private)
		confirm(w.discord.Say(dt.Ana, dt.Channel, mention+`!schedule \*/5 \* \* \* \* {say report}`).ID)
		w.pass(5 * time.Minute)
		w.wantText(w.inDiscord(private), "| hush")
		roots := w.discord.In(dt.Channel)
		w.wantAbsent(w.inDiscord(dt.Channel), "hush")
		w.same(w.inDiscord(roots[len(roots)-1].ID), "report")
		w.wantAbsent(w.inDiscord(w.discord.Say(dt.Ben, dt.Channel, mention+"!schedules").ID), "hush")

		w.discord.Change(private, func(p *dt.Place) { p.Invited = nil })
		w.pass(5 * time.Minute)
		w.wantText(w.inDiscord(private), "its author can no longer read its place")
	}, onDiscord)
}

func TestPLAN8PLAN9OnAForgeResultsGoToTheIssue(t *testing.T) {
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Ana, Title: "Weekly"})
		id := w.scheduleIn(w.mention(issue, scheduleReport))
		w.wantText(w.mention(issue, "!approve "+id), "Set as schedule")
		w.pass(5 * time.Minute)
		w.wantText(w.inGitHub(issue), "| report")
		w.wantText(w.mention(issue, "{say why}"), "| why")
		w.wantPrompt("a scheduled run of yours", "report")

		fork := w.github.Open(gh.Issue{By: gh.Eve, Title: "A patch", Branch: "patch", Fork: true})
		w.wantText(w.mention(fork, scheduleReport), "cannot be set on a pull request from a fork")
		w.wantAbsent(w.mention(fork, proposeReport), "Set this schedule")
	}, onGitHub)
}

func TestPLAN8ARunThatSharesAThreadIsAnsweredAndStoppedThere(t *testing.T) {
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Ana, Title: "Weekly"})
		other := w.github.Open(gh.Issue{By: gh.Ana, Title: "Other"})
		id := w.scheduleIn(w.mention(issue, "!schedule @yearly {consult ask question=Which?}{wait 1h}"))
		w.mention(issue, "!approve "+id)
		w.mention(issue, "!schedules run "+id)
		w.pass(5 * time.Second)
		open, err := w.node.Store.OpenAsks(w.Context(), store.Now())
		if err != nil || len(open) != 1 {
			w.Fatalf("waiting are %+v, %v", open, err)
		}
		question := open[0].ID
		w.mention(other, "!answer "+question+" the blue one")
		w.mention(issue, "!answer "+question+" the red one")
		w.wantText(fmt.Sprint(w.toolOutputs()), "the red one")

		w.wantText(w.mention(other, "!stop"), "Nothing is running")
		w.same(w.history(id), "running")
		w.mention(issue, "!stop")
		w.pass(5 * time.Second)
		w.same(w.history(id), "stopped")
		w.wantText(w.inGitHub(issue), "Stopped.")
		w.wantAbsent(w.inGitHub(issue), "Nothing is running")
	}, onGitHub)
}

func TestPLAN8OnLinearResultsGoToTheSession(t *testing.T) {
	scenario(t, func(w *world) {
		session := w.linear.Begin(lt.Ana, "issue", scheduleReport)
		id := w.scheduleIn(w.inLinear("issue"))
		w.linear.Prompt(lt.Ana, session, "!approve "+id, "")
		w.pass(5*time.Minute + 10*time.Second)
		w.wantText(w.inLinear("issue"), "response report")
	}, onLinear)
}

func TestPLAN6PLAN8InARoomAndTheNextHolderOfANameInheritsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		kim, other := w.visitor("kim", account.Member), w.visitor("max", account.Operator)
		at := kim.channel("plans", "private", "true")
		asked := ops.Writing{Room: path.Base(at), Thread: room.MainLine, Text: "@echo " + scheduleReport, Zone: "Asia/Tokyo"}
		_, err := w.node.Ops.Rooms.Write(w.Context(), kim.by, asked)
		w.must(err)
		w.pass(2 * time.Second)
		w.wantText(kim.get(at), "Asia/Tokyo, which is yours")
		card := kim.last(at)
		kim.do(at+"/posts/"+string(card.ID)+"/press", "ref", card.Content.V.View.Buttons[0].Ref)
		id := w.scheduleIn(kim.last(at).Content.V.View.Footer)
		w.pass(5 * time.Minute)
		w.wantText(kim.answers(at, string(kim.last(at).ID)), "report")
		w.wantAbsent(other.get("/schedules"), id)

		w.must(w.node.Ops.GrantAccess(w.Context(), ops.Local, path.Base(at), "max"))
		w.must(w.node.Ops.RevokeAccess(w.Context(), ops.Local, path.Base(at), "kim", false))
		w.pass(5 * time.Minute)
		w.wantText(other.get("/schedules"), "its author can no longer read its place")

		_, err = w.node.Ops.People.RemoveUser(w.Context(), ops.Local, "kim")
		w.must(err)
		w.wantAbsent(w.visitor("kim", account.Member).get("/schedules"), id)
		other.refused("account was removed", "/schedules/"+id, "do", "resume")
	})
}

func TestPLAN8ThroughTheAPIARunIsAConversationOfItsOwn(t *testing.T) {
	scenario(t, func(w *world) {
		set := w.startOverAPI(proposeReport)
		id := w.scheduleIn(fmt.Sprint(w.transcript(set, 0)))
		for _, text := range []string{"!approve " + id, "!schedules run " + id} {
			_, err := w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: set, Text: text})
			w.must(err)
			w.pass(2 * time.Second)
		}
		run := w.newest()
		_, err := w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: run.ID, Text: "{say more}"})
		w.must(err)
		w.pass(2 * time.Second)
		w.same(w.history(id)+" "+run.Place, "answered schedule")
		if turns := w.turns(run.ID); run.ID == set || len(turns) != 2 {
			w.Errorf("the run has the turns %+v", turns)
		}

		token := w.script(resource.Grant{Name: "robot", Scopes: resource.Scopes})
		token.call(201, "POST /v1/conversations", `{"agent":"echo","text":"{consult schedule cron=@daily task=x}"}`)
		w.pass(2 * time.Second)
		w.wantText(fmt.Sprint(w.toolOutputs()), "this token belongs to no account")
	})
}
