package scenario

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/test/surfacetest"
	tt "parley/test/teamstest"
)

// The payloads here are composed from Microsoft's SDK and its description of Graph.

func withTeamsConsent(w *world) { w.teams.Consent.Store(true) }

func TestTEAMS4TheAgentReadsWhatWasSaidBeforeItWasMentioned(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.teams.Archive(tt.Message{Conversation: tt.Standard, By: tt.Ben, HTML: "the walrus crashes"})
		w.pass(time.Minute)
		w.same(w.inTeams(w.teams.Say(tt.Ana, root.Conversation, tt.Mention+" {say ok}")), "ok")
		w.wantPrompt("<parley-context", "the walrus crashes")
	}, onTeams, withTeamsConsent)
}

func TestTEAMS8WithoutTheConsentTheAgentAndTheThreadAreTold(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.teams.Archive(tt.Message{Conversation: tt.Standard, By: tt.Ben, HTML: "the walrus crashes"})
		w.wantText(w.inTeams(w.teams.Say(tt.Ana, root.Conversation, tt.Mention+" {say ok}")), "ok", "cannot read the earlier")
		w.wantPrompt("could not be fetched", "!walrus")
		shown := w.inTeams(w.teams.Say(tt.Ana, root.Conversation, tt.Mention+" {say again}"))
		if strings.Count(shown, "ChannelMessage.Read.Group") != 1 {
			w.Errorf("the consent is not named once in %q", shown)
		}
		own := w.teams.Say(tt.Ana, tt.Standard, tt.Mention+" {say one}")
		w.inTeams(own)
		w.same(w.inTeams(w.teams.Say(tt.Ana, own, tt.Mention+" {say two}")), "one | two")
	}, onTeams)
}

func TestTEAMS3AFileThatTeamsLeavesOutOfADeliveryReachesTheTurn(t *testing.T) {
	scenario(t, func(w *world) {
		w.teams.FilesGranted.Store(true)
		const text = tt.Mention + " {wait 5s} {say ok}"
		activity := w.teams.Activity(tt.Ana, tt.Standard, surfacetest.JSON(
			`"type":"message","text":%s,"entities":[{"type":"mention","text":%s,"mentioned":{"id":%s}}]`,
			text, tt.Mention, "28:"+tt.AppID))
		m := w.teams.Archive(tt.Message{
			ID: gjson.GetBytes(activity, "id").Str, Conversation: gjson.GetBytes(activity, "conversation.id").Str,
			By: tt.Ana, HTML: text, Attachments: []json.RawMessage{w.teams.Share(tt.Ana, "plan.txt")},
		})
		// Graph answers when the turn has begun.
		w.teams.GraphThrottles.Store(true)
		w.teams.Send(activity)
		w.pass(20 * time.Second)
		if posts := w.teams.In(m.Conversation); len(posts) != 1 {
			w.Errorf("the thread has %v", posts)
		}
		w.wantPrompt("sent now:", "plan.txt", "!not openable")
	}, onTeams, withTeamsConsent)
}

func TestTEAMS5ALinkToAPrivateChannelPastedInAStandardOneGivesTheAgentNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.teams.PublicTeam.Store(true)
		paste := func(channel, text string) string {
			link := w.teams.Archive(tt.Message{Conversation: channel, By: tt.Ben, HTML: text}).Link()
			return w.inTeams(w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" {say ok} "+link))
		}
		w.wantText(paste(tt.Private, "hush-plan"), "ok", threadNotRead)
		w.wantText(paste(tt.Chat, "hush-plan"), "ok", threadNotRead)
		w.wantAbsent(strings.Join(w.agent.allPrompts(), ""), "hush-plan")
		w.same(paste(tt.Standard, "open-plan"), "ok")
		w.wantPrompt("open-plan")
	}, onTeams, withTeamsConsent)
}

func TestTEAMS6AMessageSentWhileParleyIsDownIsAnsweredOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.pass(time.Second)
		known := w.teams.Say(tt.Ana, tt.Standard, tt.Mention+" {say before}")
		w.inTeams(known)
		w.teams.Archive(tt.Message{Conversation: known, By: tt.Ana, HTML: "{say reply}"})
		root := w.teams.Archive(tt.Message{Conversation: tt.Channel, By: tt.Ben, HTML: tt.Mention + " {say root}"})
		for range 2 {
			w.restart()
			w.same(w.inTeams(known)+" / "+w.inTeams(root.Conversation), "before | reply / root")
		}
		w.wantPrompts(3)
	}, onTeams, withTeamsConsent)
}

func TestTEAMS7APostWhoseResponseIsLostShowsOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.teams.LoseResponse()
		thread := w.teams.Say(tt.Ana, tt.Standard, tt.Mention+" {say once}")
		w.pass(10 * time.Second)
		w.same(w.inTeams(thread), "once")
	}, onTeams, withTeamsConsent)
}

func TestTEAMS10ARefusedButtonIsAnsweredWhereItWasPressed(t *testing.T) {
	scenario(t, func(w *world) {
		thread := w.teams.Say(tt.Ana, tt.Standard, tt.Mention+overLimit)
		before := w.inTeams(thread)
		w.wantText(w.teams.Press(tt.Gus, w.teams.In(thread)[0], "Continue").Str, "not set up")
		w.same(w.inTeams(thread)+w.inTeams(tt.Standard)+w.inTeams(tt.DM(tt.Gus)), before)
	}, oneStep, onTeams)
}

func TestTEAMS8ReadChannelNamesTheConsentThatItLacks(t *testing.T) {
	scenario(t, func(w *world) {
		w.teams.Archive(tt.Message{Conversation: tt.Standard, By: tt.Ben, HTML: "the walrus crashes"})
		read := func() string {
			w.inTeams(w.teams.Say(tt.Ana, tt.Standard, tt.Mention+" {consult read_channel} {say ok}"))
			results := w.toolOutputs()
			return results[len(results)-1]
		}
		w.wantText(read(), "could not be read", "ChannelMessage.Read.Group", "parley teams-package")
		w.teams.Consent.Store(true)
		w.pass(5 * time.Minute)
		w.wantText(read(), "the walrus crashes")
	}, onTeams)
}
