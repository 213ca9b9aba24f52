package scenario

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface/discord"
	dt "parley/test/discordtest"
)

// What Discord sends in this file is composed from its documentation, not recorded.

func TestDISCORD2APictureThatIsRepliedToReachesTheAgent(t *testing.T) {
	scenario(t, func(w *world) {
		picture := w.discord.Say(dt.Ben, dt.Channel, "It fails.", "shot.png")
		asked := w.discord.ReplyTo(dt.Ana, picture, dt.Mention+" {say seen}")
		w.same(w.inDiscord(asked.ID), "seen")
		w.wantPrompt("It fails.", "/shot.png")
	}, onDiscord)
}

func TestDISCORD3AWatchedForumsPostIsAnsweredInside(t *testing.T) {
	scenario(t, func(w *world) {
		post := w.discord.PostInForum(dt.Ana, "Crash at start", "{say one}")
		w.same(w.inDiscord(post.ID), "one")
		w.wantPrompt("Title: Crash at start", "Tags: bug")
		w.discord.Say(dt.Ben, post.ID, "{say two}")
		w.same(w.inDiscord(post.ID), "one | two")

		w.stop()
		missed := w.discord.PostInForum(dt.Ana, "Another", "{say late}")
		w.start()
		w.same(w.inDiscord(missed.ID), "late")
		w.same(w.inDiscord(w.discord.Say(dt.Ana, dt.Channel, "{say unwatched}").ID), "")
	}, onDiscord, watching(discord.Name, "#help"))
}

// watching has echo watch channels on a surface other than Slack.
func watching(on chat.Surface, channels ...string) func(*world) {
	return func(w *world) {
		app := w.elsewhere[on]
		app.watch = channels
		w.elsewhere[on] = app
	}
}

func TestDISCORD8WithoutThreadsAConversationGoesOnByReplies(t *testing.T) {
	scenario(t, func(w *world) {
		w.discord.Forbid(dt.Channel, dt.CreateThreads)
		w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" {say one}")
		w.same(w.inDiscord(dt.Channel), "one")
		w.discord.ReplyTo(dt.Ana, w.discord.In(dt.Channel)[0], "{say two}")
		w.same(w.inDiscord(dt.Channel), "one | two")
		w.restart()
		w.discord.Say(dt.Ben, dt.Channel, "{say unasked}")
		w.discord.ReplyTo(dt.Ben, w.discord.In(dt.Channel)[1], "{say three}")
		w.same(w.inDiscord(dt.Channel), "one | two | three")
		w.wantCount(filepath.Join(w.dir, "parley.db"), "SELECT COUNT(*) FROM conversations", 1)
	}, onDiscord)
}

func TestDISCORD9ARefusedButtonIsAnsweredWhereItWasPressed(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" {use ask question=Why?}")
		w.pass(4 * time.Second)
		shown := w.discord.In(root.ID)
		card := shown[slices.IndexFunc(shown, func(m dt.Message) bool { return len(m.Components) > len("[]") })]
		// The fake fails the test unless only the person who pressed can see the response.
		w.wantText(w.discord.Press(dt.Eve, card, "Answer").Get("embeds.0.description").Str, "That question is for")
		w.same(w.inDiscord(dt.Channel)+w.inDiscord(dt.DM(dt.Eve)), "")
	}, onDiscord)
}

func TestDISCORD6ALinkToAPrivatePlacePastedInAPublicOneGivesTheAgentNothing(t *testing.T) {
	scenario(t, func(w *world) {
		paste := func(in, text string) string {
			said := w.discord.Say(dt.Ben, in, text)
			link := "https://discord.com/channels/" + dt.Guild + "/" + in + "/" + said.ID
			return w.inDiscord(w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" {say ok} "+link).ID)
		}
		// Ana can read all three.
		closed := []dt.Overwrite{{ID: dt.Guild, Deny: dt.ViewChannel}, {ID: dt.Ana, Allow: dt.ViewChannel}}
		for _, place := range []dt.Place{{Overwrites: closed}, {Type: 12, Parent: dt.Channel, Invited: []string{dt.Ana}}} {
			w.wantText(paste(w.discord.AddChannel(place), "hush-plan"), "ok", threadNotRead)
			w.wantPrompt("!hush-plan")
		}
		w.same(paste(w.discord.AddChannel(dt.Place{Name: "news"}), "open-plan"), "ok")
		w.wantPrompt("open-plan")
	}, onDiscord)
}

func TestDISCORD4AnEditThatAddsTheMentionIsAnsweredAndADeletedThreadStaysDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.discord.Say(dt.Ana, dt.Channel, "{say one}")
		w.pass(4 * time.Second)
		w.discord.Rewrite(root, dt.Mention+" {say one}")
		w.same(w.inDiscord(root.ID), "one")

		w.discord.Say(dt.Ana, root.ID, "{tool 2m}{say late}")
		w.pass(30 * time.Second)
		w.discord.DeleteThread(root.ID)
		w.pass(5 * time.Minute)
		w.same(w.inDiscord(root.ID)+w.inDiscord(dt.Channel), "")
	}, onDiscord)
}
