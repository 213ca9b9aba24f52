package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
)

const lookIn20 = "{consult look_again minutes=20 note=check+the+deploy}"

// backUp returns what puts the server back as it is now.
func (w *world) backUp() (restore func()) {
	w.pass(time.Second)
	file := filepath.Join(w.TempDir(), "backup")
	_, err := w.place().Backup(w.Context(), file)
	w.must(err)
	return func() {
		w.stop()
		content, err := os.Open(file)
		w.must(err)
		defer content.Close()
		restored := w.emptyPlace()
		_, err = restored.Restore(w.Context(), content)
		w.must(err)
		w.dir = restored.Dir
		w.start()
	}
}

func TestPLAN10AConversationLooksAgainOnceThroughSleepAndACrash(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("hello")
		w.connect(ana)
		w.onNews("{call}{list}")
		root := w.ask("{write log}" + lookIn20 + "{say Deploying.}")
		w.wantText(w.shown(root), "Deploying.", "Will look again on Sat 1 Jan 2000, 01:21 CET. !stop cancels that.")
		w.wantText(w.command(root, "!status"), "Looks again: Sat 1 Jan 2000, 01:21 CET")

		// It holds no slot, and another message leaves it be.
		w.want(w.ask("{say other}"), "other")
		w.reply(ana, root, "{say meanwhile}")
		w.pass(2 * time.Minute)
		w.crash()
		w.start()
		w.pass(17 * time.Minute)
		w.wantPrompts(3)
		w.pass(2 * time.Minute)
		w.wantPrompt("<parley-about>\ncheck the deploy", `from="Parley"`, "time to look again")
		w.wantText(w.shown(root), "Files: log.")
		w.same(fmt.Sprint(w.keysUsed()), "["+ana+"]")

		w.restart()
		w.pass(2 * time.Minute)
		w.wantOnce(root, "Looking again.")
		w.wantPrompts(4)
	}, perPerson, maxRunning(1), briefly, func(w *world) { w.forgetAfter = 10 * time.Minute })
}

func TestPLAN10TheTurnEndsAlsoIfItsAgentGoesOn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(lookIn20 + "{say Waiting.}{wait 20m}")
		w.pass(65 * time.Second)
		w.same(w.newest().Turn, "answered")
		w.wantText(fmt.Sprint(screen(w.echo, root)), "Waiting.", "Will look again")
	})
}

func TestPLAN10ItWaitsForARunningTurnAndForAServerThatWasDown(t *testing.T) {
	scenario(t, func(w *world) {
		w.onNews("{say looked}")
		root := w.ask("{consult look_again minutes=1 note=x}")
		w.reply(ana, root, "{wait 3m}{say long}")
		w.pass(4 * time.Minute)
		w.same(w.said(root), "longlooked")

		w.reply(ana, root, lookIn20)
		w.skipTo("2000-01-02 00:00:00")
		w.pass(70 * time.Second)
		w.same(w.said(root), "longlookedlooked")
	})
}

func TestPLAN10ItWakesABoundedNumberOfTimes(t *testing.T) {
	const again = "{consult look_again minutes=1 note=x}"
	scenario(t, func(w *world) {
		w.onNews(again)
		root := w.ask(again)
		w.pass(28 * time.Minute)
		w.wantPrompts(13)
		w.wantText(w.toolOutputs()[12], "The limit is 12 times in a row")
		w.wantText(w.result(root, "look_again minutes=10080 note=x"), "Will look again")
		w.wantText(w.result(root, "look_again minutes=10081 note=x"), "10080")
	})
}

func TestPLAN10AMessageBetweenTwoWakesBeginsTheCountAgain(t *testing.T) {
	const again = "{consult look_again minutes=1 note=x}"
	scenario(t, func(w *world) {
		w.onNews(again)
		root := w.ask(again)
		w.pass(9 * time.Minute)
		w.wantPrompt("You can ask for that 8 more times")
		w.reply(ana, root, "{say Go on.}")
		w.pass(4 * time.Minute)
		w.wantPrompt("You can ask for that 11 more times")
	})
}

func TestPLAN10ATurnForAPullRequestsNewsDoesNotLookAgain(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(openPull)
		p := w.pullFrom(root)
		w.onNews("{consult look_again minutes=1 note=x}")
		p.fail("test")
		w.pass(3 * time.Minute)
		w.wantText(fmt.Sprint(w.toolOutputs()), "cannot look again")
		w.wantPrompts(2)
	}, withPulls)
}

func TestPLAN11AReminderIsCancelled(t *testing.T) {
	const soon = "{consult look_again minutes=1 note=x}"
	for name, c := range map[string]struct {
		cancel func(*world, message)
		says   string
	}{
		"!stop": {func(w *world, root message) { w.reply(ben, root, "!stop") }, "The agent will not look again."},
		"!new":  {func(w *world, root message) { w.reply(ana, root, "!new") }, "The agent will not look again."},
		"!undo": {func(w *world, root message) { w.reply(ana, root, "!undo") }, "Undone"},
		"!stop while it waits for a turn": {func(w *world, root message) {
			w.reply(ana, root, "{wait 10m}")
			w.pass(150 * time.Second)
			w.reply(ana, root, "!stop")
		}, "Stopped."},
		"when its speaker is no longer served": {func(w *world, _ message) {
			w.settings.Allow = route.Allow{People: []chat.PersonID{ben}}
			w.reload()
		}, "whoever asked has lost access"},
		"by the restore of a backup from before its time": {func(w *world, _ message) {
			restore := w.backUp()
			w.stop()
			w.pass(time.Hour)
			restore()
		}, "Will look again"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.ask("{write a}")
				w.reply(ana, root, soon)
				c.cancel(w, root)
				w.pass(3 * time.Minute)
				w.wantOnce(root, c.says)
				w.wantAbsent(fmt.Sprint(screen(w.echo, root), w.agent.allPrompts()), "Looking again", "time to look", "Nothing is")
			})
		})
	}
}

func TestPLAN10AReminderThatWasSetWhileTheClockWasFarAheadComes(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(lookIn20)
		w.stop()
		w.shift(month, "reminders", "due_at")
		w.start()
		w.pass(70 * time.Second)
		w.wantOnce(root, "Looking again.")
	})
}
