package scenario

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/people/account"
	"parley/test/connectortest"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
	"parley/test/surfacetest"
	tt "parley/test/teamstest"
)

func sharedGeneral(w *world) { w.Share(general) }

// everShown is all that echo has had on screen in a thread, with each edit.
func (w *world) everShown(in message) string {
	var shown strings.Builder
	for _, m := range w.echo.Posts(in) {
		fmt.Fprint(&shown, m, string(m.Blocks), m.Earlier)
	}
	return shown.String()
}

func TestLIFE10AChannelWithOutsidersKeepsTheirPostsAndTheDetailsOut(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		root := w.say(slacktest.Outsider, general, "their root")
		w.reply(ben, root, "a member's remark")
		w.reply(slacktest.Outsider, root, "their reply")
		w.reply(ana, root, w.echo.Mention()+" !statusline full")
		w.reply(ana, root, w.echo.Mention()+" {call} {tool 10s} "+pay)
		w.pass(20 * time.Second)
		w.wantPrompt("a member's remark", "!their root", "!their reply")
		waiting := w.waiting()
		w.wantText(w.everShown(root), consoleURL+"/approvals/"+waiting.ID)
		w.wantAbsent(w.everShown(root), `"Approve"`)
		_, err := w.node.Ops.Decide(w.Context(), ops.Local, waiting.ID, chat.Decision{Action: chat.Deny})
		w.must(err)
		w.pass(10 * time.Second)
		w.wantText(w.everShown(root), "is not shown the posts")
		w.wantAbsent(w.everShown(root), "kim", "make test", "$", " tok")

		// A channel without outsiders has all of these.
		inside := w.say(slacktest.Guest, slacktest.Help, "a guest's root")
		w.reply(ana, inside, w.echo.Mention()+" !statusline full")
		w.reply(ana, inside, w.echo.Mention()+" {call} {tool 10s} "+pay)
		w.pass(20 * time.Second)
		w.wantText(w.everShown(inside), `"Approve"`)
		w.wantPrompt("a guest's root")
		w.reply(ana, inside, w.echo.Mention()+" !stop")
		w.wantText(w.everShown(inside), "kim", "make test", " tok")
	}, withBank(&bank, "", policy.Rule{Tool: "bank/pay", Action: policy.Ask}), sharedGeneral,
		func(w *world) { w.publicURL = consoleURL })
}

func withTwoRepositories(w *world) {
	w.settings.Repos = []git.Repo{
		{URL: w.github.Options.URL + "/" + gh.Repository + ".git", Dir: "app"},
		{URL: "https://git.example/secret", Dir: "secret"},
	}
}

func TestLIFE10AChannelWithOutsidersGetsNoPrivateRepositoryAndIsTold(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.Public = true
		root := w.ask("{say one}")
		w.same(w.steps(), "[[checkout app]]")
		w.wantText(w.last(root).String(), "without the repositories")
		w.reply(ana, root, "{say two}")
		w.wantAbsent(w.last(root).String(), "without the repositories")
		w.wantAbsent(w.everShown(root), "secret")

		// A run that is posted there does not get even the private repository that it is about.
		w.github.Public = false
		w.github.Open(gh.Issue{By: gh.Ana})
		w.pass(time.Minute)
		w.wantPrompts(3)
		w.same(w.steps(), "[[]]")
	}, onGitHub, withTwoRepositories, sharedGeneral,
		reacts(agent.Reaction{Kind: "issue", Run: agent.Run{Text: "{say triaged}", Channel: "#general"}}))
}

func TestLIFE10AThreadWithAPrivateRepositoryEndsOnceItsChannelIsShared(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say before}")
		w.same(w.steps(), "[[checkout app checkout secret]]")
		w.Share(general)
		w.pass(6 * time.Minute)
		w.reply(ana, root, "{list}")
		w.wantText(w.last(root).String(), "may hold a private repository", "Start a new thread")
		w.wantPrompts(1)
	}, onGitHub, withTwoRepositories)
}

func TestLIFE10ROOM7AChannelThatSlackWillNotDescribeIsPrivateAndGuarded(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(slacktest.Outsider, general, "their root")
		w.FailOnce("conversations.info", slacktest.Fault{Code: "missing_scope"})
		w.reply(ana, root, w.echo.Mention()+" {say hi}")
		w.wantPrompt("!their root")
		if listed := w.listedFor(ops.Local); len(listed) > 0 {
			w.Errorf("the list is %+v", listed)
		}
	})
}

// askInTeams mentions echo in a channel of a type, which the delivery leaves out if it is empty.
func (w *world) askInTeams(channelType, text string) (thread string) {
	mention := surfacetest.JSON(`{"type":"mention","text":%s,"mentioned":{"id":%s}}`, tt.Mention, "28:"+tt.AppID)
	members := surfacetest.JSON(`"type":"message","text":%s,"entities":[%s]`, tt.Mention+" "+text, mention)
	activity := w.teams.Activity(tt.Ana, tt.Channel, members)
	if channelType != "" {
		typed := surfacetest.JSON(`"channelData":{"channel":{"type":%s},`, channelType)
		activity = bytes.Replace(activity, []byte(`"channelData":{`), typed, 1)
	}
	w.teams.Send(activity)
	return gjson.GetBytes(activity, "conversation.id").Str
}

func TestROOM7OnlyATeamsChannelThatSaysItIsStandardIsOpen(t *testing.T) {
	scenario(t, func(w *world) {
		viewer := w.visitor("vic", account.Viewer)
		for _, channelType := range []string{"", "private", "shared", "novel"} {
			w.wantText(w.inTeams(w.askInTeams(channelType, "{say hi}")), "hi")
		}
		_, err := w.node.Ops.Wake(w.Context(), ops.Wake{Agent: "echo", Channel: tt.Channel, Text: "{say woken}"}, "")
		w.must(err)
		if listed := w.listedFor(viewer.by); len(listed) > 0 {
			w.Errorf("the list is %+v", listed)
		}
		w.inTeams(w.askInTeams("standard", "{say hi}"))
		if listed := w.listedFor(viewer.by); len(listed) != 1 {
			w.Errorf("with a standard channel, the list is %+v", listed)
		}
	}, onTeams)
}

func TestLIFE10ATeamsSharedChannelSeesNoApprovalsDetails(t *testing.T) {
	scenario(t, func(w *world) {
		standard := w.askInTeams("standard", pay)
		w.wantText(w.inTeams(standard), "Approval needed")
		shared := w.askInTeams("shared", pay)
		w.wantText(w.inTeams(shared), "decide it in the console")
		w.wantText(fmt.Sprint(w.teams.In(standard)), "kim", "Approve")
		w.wantAbsent(fmt.Sprint(w.teams.In(shared)), "kim", "Approve")
	}, withBank(new(connectortest.Bank), "", policy.Rule{Tool: "bank/pay", Action: policy.Ask}), onTeams)
}
