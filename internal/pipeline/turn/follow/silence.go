package follow

import (
	"time"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

const (
	// maxSilence is how long an agent may give no sign of life while it is waiting for nothing.
	maxSilence = 20 * time.Minute
	// maxSleep bounds a sleep that an agent declares.
	maxSleep = 12 * time.Hour
)

// silence times how long an agent has been silent, beyond what its commands and sleeps explain.
type silence struct {
	timer *time.Timer
	// explained has how long each open call may take, by its id.
	explained map[string]time.Duration
}

func newSilence() *silence {
	return &silence{timer: time.NewTimer(maxSilence), explained: map[string]time.Duration{}}
}

// hear takes one of the agent's events as a sign of life.
func (s *silence) hear(e runtime.Event) {
	switch e := e.(type) {
	case runtime.ToolStarted:
		if e.Name == event.Shell {
			s.explain(e.ID, runtime.MaxCommand)
		}
	case runtime.Sleeping:
		s.explain(e.ID, min(e.For, maxSleep))
	case runtime.ToolEnded:
		delete(s.explained, e.ID)
	}
	s.restart()
}

// These bound what is kept of the open calls, whatever a program writes.
const maxExplained, maxExplainedID = 1000, 200

func (s *silence) explain(id string, wait time.Duration) {
	if len(s.explained) < maxExplained && len(id) <= maxExplainedID {
		s.explained[id] = wait
	}
}

func (s *silence) restart() {
	var longest time.Duration
	for _, wait := range s.explained {
		longest = max(longest, wait)
	}
	s.timer.Reset(longest + maxSilence)
}
