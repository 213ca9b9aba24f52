package prompt

import (
	"strings"
	"testing"

	"parley/internal/domain/event"
)

func TestFAULT5ATranscriptFitsItsLimitHoweverLargeOneTurnIs(t *testing.T) {
	huge := strings.Repeat("x", 300<<10)
	turn := event.Summary{End: &event.TurnEnded{Ending: event.Answered}}
	for range 50 {
		turn.Add(event.Event{Body: event.Message{Text: "asked " + huge}})
		turn.Add(event.Event{Body: event.ToolStarted{Detail: "ran " + huge}})
		turn.Add(event.Event{Body: event.ToolEnded{Output: huge}})
	}
	turn.Add(event.Event{Body: event.Text{Text: "said " + huge}})
	for _, limit := range []int{LongTranscript, ShortTranscript} {
		transcript := Transcript{Limit: limit}
		transcript.Add(&turn)
		transcript.Add(&turn)
		var p Builder
		p.Transcript(transcript)
		got := p.String()
		if len(got) > limit {
			t.Errorf("%d bytes are past %d", len(got), limit)
		}
		for _, kept := range []string{"asked x", "ran x", "said x"} {
			if !strings.Contains(got, kept) {
				t.Errorf("%q is left out at %d", kept, limit)
			}
		}
	}
}
