package scenario

import (
	"path"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/route"
	"parley/internal/people/account"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

func TestADDR1OnGitHubEveryCommentNeedsAMentionAndOnDiscordAReplyIsOne(t *testing.T) {
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo {say one}"})
		w.pass(time.Second)
		w.github.Say(gh.Ana, issue, "{say unasked}")
		w.same(w.inGitHub(issue), "one")

		talk := w.discord.Say(dt.Ana, dt.Channel, "lunch?")
		w.discord.Say(dt.Ben, talk.ID, dt.Mention+" {say asked}")
		w.pass(4 * time.Second)
		w.discord.ReplyTo(dt.Ana, w.discord.In(talk.ID)[0], "{say replied}")
		w.same(w.inDiscord(talk.ID), "asked | replied")
	}, onGitHub, onDiscord)
}

// A reply on Teams does not say who wrote its root.
func TestADDR2OnTeamsAWakesRootCountsAsPosted(t *testing.T) {
	scenario(t, func(w *world) {
		woken, err := w.node.Ops.Wake(w.Context(), ops.Wake{Agent: "echo", Channel: tt.Channel, Text: "{say woken}"}, "")
		w.must(err)
		posted, asked := strings.Replace(woken.Thread, "/", ";messageid=", 1),
			w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" {say asked}")
		w.pass(time.Second)
		w.teams.Say(tt.Ana, posted, "{say followed}")
		w.teams.Say(tt.Ana, asked, "{say followed}")
		w.wantText(w.inTeams(posted), "woken | followed")
		w.same(w.inTeams(asked), "asked")
	}, onTeams, func(w *world) { w.settings.Follow = route.FollowPosted })
}

func TestADDR5AChannelElsewhereHoldsNoElectionUntilItIsGivenAMode(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Operator)
		channel := append(roster("echo", "scout"), "surface", "slack", "channel", general)
		ana.do("/channels", channel...)
		w.wantWhy(w.say(ben, general, "anyone?"), route.SharedChannel)
		ana.do("/channels", append(channel, "mode", "auto")...)
		w.wantWhy(w.say(ben, general, "{{say echo}}"), route.Elected)
	})
}

func TestADDR8EveryoneIncludesGuestsAndGitHubGoesByWriteAccess(t *testing.T) {
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Eve, Body: "@echo {say stranger}"})
		w.same(w.inGitHub(issue), "")
		w.settings.Allow = route.Allow{Everyone: true}
		w.reload()
		w.github.Say(gh.Eve, issue, "@echo {say anyone}")
		w.same(w.inGitHub(issue), "anyone")
		w.want(w.say(slacktest.Guest, general, w.echo.Mention()+" {say guest}"), "guest")
	}, onGitHub)
}

func TestADDR8LinkedMeansPeopleWithAnAccount(t *testing.T) {
	scenario(t, func(w *world) {
		w.wantWhy(w.ask("{say hi}"), route.NotAllowed)
		w.want(w.say(ben, general, w.echo.Mention()+" {say hi}"), "hi")
	}, operator("slack:"+ben), func(w *world) { w.settings.Allow = route.Allow{Linked: true} })
}

func TestROOM4CandidatesAreEnabledAndOnTheRosterOrAmongTheLastFortyPosts(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		at := ana.channel("both", roster("echo", "scout")...)
		ana.say(at, "@extra {say here}")
		for range 40 {
			_, err := ana.Post(at, "text", "@ben chatter")
			w.must(err)
		}
		w.pass(time.Second)
		w.wantText(ben.say(at, "{{say extra}}"), "No agent was picked")
		w.wantText(ana.say(ana.channel("off", roster("echo", "scout")...), "{{say echo}}"), "No agent was picked")
	}, crowd("extra"), func(w *world) { w.settings.Disabled = true })
}

func TestROOM5OnlyAnElectedAnswerInASocialChannelIsPaced(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		w.same(ana.say(ana.channel("social", "roster", "echo", "roster", "scout", "mode", "social"), "@echo {say named}"),
			"echo: named")
		w.same(ana.say(ana.channel("auto", roster("echo", "scout")...), "{{say echo}}"), "echo: echo")
		dm := ana.dm()
		w.must(w.node.Ops.Rooms.Set(w.Context(), ana.by, path.Base(dm),
			ops.RoomSettings{Name: "echo", ReplyMode: route.Social}))
		w.same(ana.say(dm, "{say direct}"), "echo: direct")
	})
}
