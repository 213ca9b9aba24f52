package scenario

import (
	"testing"
	"time"
)

const sayStuck = "The agent was silent for 20 minutes, so this turn was ended as stuck."

func TestLONG3ACommandOrASleepIsLifeForAsLongAsItMayLast(t *testing.T) {
	for _, c := range []struct {
		orders string
		// alive is how long the turn lasts.
		alive time.Duration
		ends  string
	}{
		{"{tool 2h}{say Green.}", 2 * time.Hour, "Green."},
		{"{tool 9h}", 140 * time.Minute, sayStuck},
		{"{tool 21m}{wait 9h}", 41 * time.Minute, sayStuck},
		{"{sleep 3h}{wait 3h}{say Rested.}", 3 * time.Hour, "Rested."},
		{"{sleep 5m}{wait 9h}", 25 * time.Minute, sayStuck},
		{"{sleep 99h}{wait 99h}", 12*time.Hour + 20*time.Minute, sayStuck},
		{"{subtool 9h}", 20 * time.Minute, sayStuck},
	} {
		t.Run(c.orders, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.ask(c.orders)
				w.pass(c.alive - time.Minute)
				w.same(w.newest().Turn, "running")
				w.pass(2 * time.Minute)
				w.wantText(w.last(root).Plain(), c.ends)
			})
		})
	}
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
		w.wantText(w.last(root).Plain(), "limit of 2 model calls", "!refreshed 3 times")
	}, perPerson, func(w *world) { w.plans, w.settings.MaxSteps = true, 2 })
}
