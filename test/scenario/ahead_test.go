package scenario

import (
	"testing"
	"time"

	"parley/test/slacktest"
)

func TestSLACK10PeopleAreKnownAheadWhileAnAppIsInUse(t *testing.T) {
	scenario(t, func(w *world) {
		wantLookUps := func(want int) {
			w.Helper()
			if got := len(w.Calls("users.info")); got != want {
				w.Errorf("there have been %d look-ups, want %d", got, want)
			}
		}
		w.pass(6 * time.Minute)
		w.want(w.ask("{say one}"), "one")
		w.want(w.say(slacktest.Guest, general, w.echo.Mention()+" {say never}"))
		wantLookUps(0)

		w.pass(70 * time.Minute)
		listed := len(w.Calls("users.list"))
		w.pass(6 * time.Minute)
		if more := len(w.Calls("users.list")) - listed; more > 0 {
			w.Errorf("an idle app made %d calls", more)
		}

		w.want(w.ask("{say two}"), "two")
		looked := len(w.Calls("users.info"))
		w.want(w.say(ben, general, w.echo.Mention()+" {say three}"), "three")
		wantLookUps(looked)
	})
}

func TestSLACK10ANoticeInAChannelHasItLookedUpAgain(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{say open}")
		w.AddGroup(general)
		w.Post(message{User: ben, Channel: general, Subtype: "channel_convert_to_private", Text: "made it private"})
		w.ask("{say one}")
		if c, err := w.node.Store.GetConversation(w.Context(), w.newestID()); err != nil || !c.Private {
			w.Errorf("the conversation is not private: %v", err)
		}
	})
}

func TestTURN8AnAppThatHearsOnlyMentionsReadsItsThread(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.reply(ben, root, "Unheard.")
		w.reply(ana, root, w.echo.Mention()+" {say two}")
		w.wantPrompt("Unheard.")

		// The catch-up fetches the app's own posts, which are then no echo.
		w.echo.Drop()
		w.pass(time.Minute)
		w.reply(ben, root, "Unheard again.")
		w.reply(ana, root, w.echo.Mention()+" {say three}")
		w.wantPrompt("Unheard again.")
	}, func(w *world) { w.echo.OnlyMentions = true })
}
