package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/people/account"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

func TestTURN2TwoAgentsInOneThreadShareNothing(t *testing.T) {
	scenario(t, func(w *world) {
		echo, scout := w.echo.Mention()+" ", w.scout.Mention()+" "
		root := w.ask("{write echos}{wait 8s}")
		w.reply(ana, root, scout+"!model haiku")
		w.reply(ana, root, scout+"{list}")
		w.same(w.agent.model, "haiku")
		w.reply(ana, root, scout+"!new")
		w.pass(5 * time.Second)
		w.want(root, "Worked for 8s|Wrote.")
		w.wantScout(root, "model is haiku here, from the next message.", "Files: .", afresh)

		w.restart()
		w.wantAnswer(ana, root, echo+"{list}", "Files: echos.")
		w.same(w.agent.memory+w.agent.model, "memory")
	})
}

func TestTURN5GitHubLinearAndTheAPISteerAndTheRestInterrupt(t *testing.T) {
	const first, second = " {say a}{wait 3s}", " {say b}"
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo" + first})
		session := w.linear.Begin(lt.Ana, "issue", first)
		started, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: first})
		w.must(err)
		teams, discord := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+first),
			w.discord.Say(dt.Ana, dt.Channel, dt.Mention+first).ID
		w.pass(2 * time.Second)

		w.github.Say(gh.Ana, issue, "@echo"+second)
		w.linear.Prompt(lt.Ana, session, second, "")
		_, err = w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: started.ID, Text: second})
		w.must(err)
		w.teams.Say(tt.Ana, teams, second)
		w.discord.Say(dt.Ana, discord, second)

		w.same(w.inGitHub(issue)+", "+w.inLinear("issue"), "ab, response ab")
		w.same(w.turns(started.ID)[0].Text, "ab")
		w.wantText(w.inTeams(teams), "Interrupted")
		w.wantText(w.inDiscord(discord), "Interrupted")
	}, onGitHub, onLinear, onTeams, onDiscord)
}

// turns is a conversation's transcript.
func (w *world) turns(id chat.ConversationID) []resource.Turn {
	w.Helper()
	page, err := w.node.Ops.Transcript(w.Context(), ops.Local, id, 0, 50)
	w.must(err)
	return page.Turns
}

func TestTURN5AMessageWaitsForAnApprovalOrForItsOwnLogin(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{want shell}")
		w.reply(ana, root, "{say next}")
		w.same(w.last(root).Plain(), waiting)
		w.click(ben, w.card(root), "Approve")
		w.same(w.said(root), "Refusal: <nil>next")

		w.settings.PerPerson, w.settings.OnMessage = true, route.Steer
		w.reload()
		root = w.ask("hello")
		w.reply(ben, root, "hello")
		w.connect(ana)
		w.connect(ben)
		w.reply(ana, root, "{wait 2s}{say a}")
		w.reply(ben, root, "{say b}")
		w.want(root, waiting, "a", "b")
	}, operator("slack:"+ben), asksFor("shell"))
}

func TestTURN13ACutTurnsWorkingTreeIsSaved(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}{wait 1h}")
		w.stop()
		w.must(os.RemoveAll(filepath.Join(w.dir, "conversations")))
		w.start()
		w.wantAnswer(ana, root, "{list}", "Files: a.")
	})
}

func TestCMD5NewKeepsTheWorkingTreeAndTheTranscript(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		w.reply(ana, root, "!new")
		w.wantAnswer(ana, root, "{list}", "Files: a.")
		w.same(fmt.Sprintf("%q %s", w.agent.memory, w.turns(w.newest().ID)[0].Text), `"" Wrote.`)
	})
}

func TestROOM7AConversationInAPrivateChannelElsewhereIsItsSpeakersAlone(t *testing.T) {
	scenario(t, func(w *world) {
		speaker, owner := w.visitor("ana", account.Member), w.visitor("olga", account.Owner)
		_, err := w.node.Ops.People.SetUser(w.Context(), ops.Local,
			account.Account{Name: "ana", Identities: []chat.Identity{"slack:" + ana}})
		w.must(err)
		why, err := w.node.Ops.Explainer.Why(w.Context(), speaker.by,
			w.say(ana, slacktest.Private, w.echo.Mention()+" {say okapi}").Link())
		w.must(err)
		id := why[0].Conversation
		w.pass(time.Minute)

		w.wantText(speaker.get("/threads/"+string(id)), "okapi")
		w.wantAbsent(owner.get("/threads")+owner.get("/search?q=okapi"), string(id), "<mark>")
		for _, by := range []ops.Caller{owner.by, ops.Local} {
			_, transcript := w.node.Ops.Transcript(w.Context(), by, id, 0, 1)
			_, stream := w.node.Ops.Events(w.Context(), by, id, 0)
			w.wantText(fmt.Sprint(transcript), "only its members")
			w.wantText(fmt.Sprint(stream), "only its members")
		}
		owner.do("/access/grant", "place", string(id), "name", "olga")
		w.wantText(owner.get("/threads/"+string(id))+owner.get("/audit"), "okapi", "can read "+string(id))
	})
}

func TestROOM9ThreadsComeNewestFirstAPageAtATime(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{say a}")
		w.say(ben, slacktest.Help, w.scout.Mention()+" {fail}")
		w.ask("{wait 1m}")
		var lines []string
		listing := ops.Listing{Limit: 2}
		for range 2 {
			page, err := w.node.Ops.Threads(w.Context(), ops.Local, listing)
			w.must(err)
			for _, t := range page.Threads {
				lines = append(lines, fmt.Sprintf("%s %s %s %s %s %s", t.Surface, t.Place, t.Agent, t.Turn, t.State, t.Speaker))
			}
			listing.After = page.Next
		}
		w.same(strings.Join(lines, " | ")+listing.After,
			"slack #general echo running running ana | slack #help scout failed warm ben | slack #general echo answered "+
				"warm ana")
		w.wantText(w.visitor("vic", account.Viewer).get("/threads"),
			"slack #help", "scout with ben", ">failed</span>")
	})
}
