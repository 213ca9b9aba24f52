package scenario

import (
	"strings"
	"testing"
	"time"

	"parley/internal/gateway/egress"
)

func TestNET9TheSuggestedLineTakesNothingAway(t *testing.T) {
	scenario(t, func(w *world) {
		w.want(w.ask("{fetch pkg.example}{say a}"), "a|The sandbox refused pkg.example. To allow it, give this agent "+
			"`network: [registries, \"pkg.example\"]`, and then send !restart.")
		w.settings.Network = []string{egress.Registries, "db.internal:5432"}
		w.reload()
		w.want(w.ask("{fetch pkg.example}{say b}"), "b|The sandbox refused pkg.example. To allow it, add "+
			"`\"pkg.example\"` to the list in this agent's `network`, and then send !restart.")
	}, func(w *world) { w.settings.Network = []string{egress.Registries} })
}

func TestNET9AHostThatHasBeenAddedNeedsOnlyARestart(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{fetch pkg.example}{say a}")
		w.settings.Network = []string{"pkg.example"}
		w.settings.Credentials = []egress.Credential{{Host: "npm.example"}}
		w.reload()
		w.wantText(w.answer(ana, root, "{fetch pkg.example}{fetch npm.example}"),
			"refused pkg.example. It has been allowed since the sandbox started, so send !restart.",
			"refused npm.example. It has been allowed")
	})
}

func beTerse(w *world) {
	w.settings.Instructions = "Be terse."
	w.reload()
}

func (w *world) wantTerseAfter(starts int) {
	w.Helper()
	if w.agent.starts != starts || !strings.Contains(w.agent.instructions, "Be terse.") {
		w.Errorf("after %d starts the instructions are %s", w.agent.starts, w.agent.instructions)
	}
}

func TestNET10RestartGivesAWarmThreadTheCurrentConfiguration(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write plan}")
		beTerse(w)
		w.wantText(w.answer(ben, root, "!restart"), "The sandbox has stopped")
		if w.agent.open != 0 {
			w.Errorf("%d processes run", w.agent.open)
		}
		w.wantText(w.answer(ana, root, "{list}"), "plan")
		if w.agent.memory == "" {
			w.Error("the agent began with no memory")
		}
		w.wantTerseAfter(2)
		w.wantText(w.answer(ana, root, "!help"), "!restart: ")
	})
}

func TestNET10RestartLetsARunningTurnFinish(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 5s}{say finished}")
		beTerse(w)
		w.reply(ben, root, "{say next}")
		w.reply(ana, root, "!restart")
		w.pass(5 * time.Second)
		w.wantText(strings.Join(screen(w.echo, root), "|"), "after this turn", "finished", "next")
		w.wantTerseAfter(2)
		w.wantAnswer(ana, root, "{say warm}", "warm")
		w.wantTerseAfter(2)
	}, queued)
}

func TestNET10RestartWakesNoSleepingThread(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say a}")
		w.pass(10 * time.Second)
		w.wantText(w.answer(ana, root, "!restart"), "No sandbox is running here")
		if w.agent.starts != 1 {
			w.Errorf("%d starts", w.agent.starts)
		}
	}, briefly)
}
