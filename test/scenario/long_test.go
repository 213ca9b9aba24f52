package scenario

import (
	"testing"
	"time"
)

func TestLONG3AWaitOf21MinutesForACommandIsNotStuck(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{tool 21m}{say Green.}")
		w.pass(22 * time.Minute)
		w.want(root, "Worked for 21m00s · shell|Green.")
	})
}

func TestLONG2WordsBeforeAWaitForBackgroundWorkLeaveTheAnswer(t *testing.T) {
	scenario(t, func(w *world) {
		w.want(w.ask("{say The tests are running.}{woken}{say They pass.}"), "They pass.")
	})
}

func TestLONG5OnAPlanTheStepLimitHoldsWithoutToolCalls(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("!connect")
		w.wantText(w.echo.Fill(ana, w.form(ana, usePlan), planCode), "plan is connected")
		root := w.say(ana, w.echo.DM(ana), "{call}{call}{call}{wait 1m}{call}")
		w.pass(2 * time.Minute)
		w.wantText(w.last(root).Plain(), "limit of 2 model calls")
	}, perPerson, func(w *world) { w.plans, w.settings.MaxSteps = true, 2 })
}
