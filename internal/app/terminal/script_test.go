package terminal

import (
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

func TestCLIENT7APipedMessageIsAnsweredOnlyWithItsChildrensSummary(t *testing.T) {
	for _, ending := range [][]event.Body{
		{event.TurnStarted{}, event.Message{ID: "results"}, event.TurnEnded{Ending: event.Answered}},
		{event.Reply{To: "results", Text: "The children were stopped."}},
	} {
		c := &Chat{}
		c.prepare()
		started := []event.Body{
			event.TurnStarted{}, event.Message{ID: "mine"}, event.TurnEnded{Ending: event.Answered, Next: "results"},
		}
		for _, body := range append(started, ending...) {
			if c.allSettled([]chat.MessageID{"mine"}) {
				t.Errorf("it counts as answered before %+v", body)
			}
			c.script.add(event.Event{Body: body})
		}
		if !c.allSettled([]chat.MessageID{"mine"}) {
			t.Errorf("it is not answered by %+v", ending)
		}
	}
}
