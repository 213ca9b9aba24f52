package follow

import (
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

func TestLONG3ACommandOrASleepIsLifeForAsLongAsItMayLast(t *testing.T) {
	type events = []runtime.Event
	command := runtime.ToolStarted{ID: "c", Name: event.Shell}
	sleep := func(d time.Duration) runtime.Event { return runtime.Sleeping{ID: "s", For: d} }
	for name, c := range map[string]struct {
		heard events
		stuck time.Duration
	}{
		"nothing":                {nil, 20 * time.Minute},
		"a command":              {events{command, runtime.Thinking{}}, 140 * time.Minute},
		"a command that ended":   {events{command, runtime.ToolEnded{ID: "c"}}, 20 * time.Minute},
		"a silent subagent":      {events{runtime.ToolStarted{ID: "a", Name: runtime.SubagentTool}}, 20 * time.Minute},
		"a short sleep":          {events{sleep(5 * time.Minute)}, 25 * time.Minute},
		"a sleep and a command":  {events{sleep(3 * time.Hour), command}, 200 * time.Minute},
		"a sleep that ended":     {events{sleep(3 * time.Hour), runtime.ToolEnded{ID: "s"}}, 20 * time.Minute},
		"a sleep past its bound": {events{sleep(99 * time.Hour)}, 12*time.Hour + 20*time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			s := newSilence()
			for _, e := range c.heard {
				s.hear(e)
			}
			if got := (<-s.timer.C).Sub(began); got != c.stuck {
				t.Errorf("after %s the turn is stuck in %s, want %s", name, got, c.stuck)
			}
		})
	}
}
