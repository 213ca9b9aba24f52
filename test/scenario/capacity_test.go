package scenario

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/route"
)

func maxRunning(n int) func(*world) { return func(w *world) { w.maxRunning = n } }

func TestLIFE9IdleConversationsMakeWayFirst(t *testing.T) {
	scenario(t, func(w *world) {
		oldest := w.ask("{write a}")
		newer := w.ask("{say b}")
		w.want(w.ask("{say c}"), "c")
		w.reply(ana, newer, "{say d}")
		if w.agent.open != 2 || w.agent.starts != 3 {
			w.Errorf("%d processes run, of %d that were started", w.agent.open, w.agent.starts)
		}
		w.wantAnswer(ana, oldest, "{list}", "Files: a.")
	}, maxRunning(2))
}

func TestLIFE9TurnsWaitVisiblyAndFairly(t *testing.T) {
	scenario(t, func(w *world) {
		stopped := w.ask("{say warm}")
		w.reply(ana, stopped, "!new")
		w.ask("ana1 {wait 10s}")
		second := w.ask("ana2 {wait 5s}{say done}")
		w.reply(ana, stopped, "never {wait 5s}")
		w.ask("ana3 {wait 5s}")
		w.say(ben, general, w.echo.Mention()+" ben1 {wait 5s}")
		if state := w.newest().State; state != "waiting" {
			w.Errorf("ROOM-9: its state is %s", state)
		}
		w.wantAnswer(ana, stopped, "!stop", "Stopped before it began.")
		w.pass(30 * time.Second)
		order := regexp.MustCompile(`(ana|ben)\d|never`).FindAllString(strings.Join(w.agent.allPrompts(), " "), -1)
		if fmt.Sprint(order) != "[ana1 ben1 ana2 ana3]" {
			w.Errorf("the order was %v", order)
		}
		w.want(second, "This server is running all the turns that it can. This one is in line, and starts by itself.",
			"Worked for 5s|done")
	}, maxRunning(1))
}

func TestLIFE9ABusyThreadDoesNotKeepItsSlotAndAWaitOutlastsARestart(t *testing.T) {
	scenario(t, func(w *world) {
		busy := w.ask("ana1 {wait 6s}")
		w.say(ben, general, w.echo.Mention()+" ben1 {wait 15s}")
		w.reply(ana, busy, "ana2 {say later}")
		w.pass(5 * time.Second)
		w.wantPrompt("ben1")
		w.restart()
		w.pass(2 * time.Second)
		w.wantPrompt("ana2")
		w.wantPrompts(3)
	}, maxRunning(1), func(w *world) { w.settings.OnMessage = route.Queue })
}

func TestLIFE11TurnsWaitWhileTheDiskIsNearlyFull(t *testing.T) {
	scenario(t, func(w *world) {
		w.diskFull.Store(true)
		root := w.ask("{say room}")
		w.pass(time.Minute)
		w.wantPrompts(0)
		w.diskFull.Store(false)
		w.pass(6 * time.Second)
		w.want(root, "The server's disk is nearly full, so this waits. It starts by itself once the owner has made room.",
			"room")
	})
}
