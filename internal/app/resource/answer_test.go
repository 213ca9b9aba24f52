package resource

import (
	"fmt"
	"slices"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

func TestCLIENT7AnAnswerIsThatOfTheMessagesLastTurn(t *testing.T) {
	tracker := Track("c", "mine")
	add := func(turn chat.TurnID, bodies ...event.Body) Answer {
		for _, body := range bodies {
			tracker.Add(event.Event{Turn: turn, Body: body})
		}
		return tracker.Answer()
	}
	want := func(got Answer, state AnswerState, text, final string) {
		t.Helper()
		if got.State != state || got.Text != text || got.Final != final {
			t.Errorf("got %+v, want %s with %q and %q", got, state, text, final)
		}
	}
	mine, call := event.Message{ID: "mine"}, event.ToolStarted{ID: "call"}
	say := func(text string) event.Text { return event.Text{Text: text} }
	want(add("1", event.Message{ID: "theirs"}, say("No."), event.TurnEnded{Ending: event.Answered}), Waiting, "", "")
	want(add("2", mine, say("Lost."), event.TurnEnded{Ending: event.Retried}), Waiting, "", "")
	want(add("3", mine, say("One."), call, say(" Two."), call, call), Running, "One. Two.", "Two.")
	want(add("3", say("Remark"), event.Retract{Bytes: 6}, call), Running, "One. Two.", "Two.")
	want(add("3", event.Retract{Bytes: 9}, say("Three.")), Running, "Three.", "Three.")
	want(add("3", event.TurnEnded{Ending: event.Stopped}), Failed, "Three.", "Three.")
}

func TestCLIENT7TheAnswerOfATurnThatStartsChildrenIsTheirSummary(t *testing.T) {
	started := []event.Event{
		{Turn: "1", Body: event.Message{ID: "mine"}}, {Turn: "1", Body: event.Text{Text: "Started."}},
		{Turn: "1", Body: event.Attached{Name: "plan"}},
		{Turn: "1", Body: event.TurnEnded{Ending: event.Answered, Next: "results"}},
		{Turn: "2", Body: event.Message{ID: "theirs"}}, {Turn: "2", Body: event.TurnEnded{Ending: event.Answered}},
	}
	for want, rest := range map[string][]event.Event{
		"running Started. 1 " + SayAwaitsChildren: nil,
		"failed Started. 1 Stopped.":              {{Body: event.Reply{To: "results", Text: "Stopped."}}},
		"answered Summary. 2 ": {
			{Turn: "3", Body: event.Message{ID: "results"}}, {Turn: "3", Body: event.TurnEnded{Ending: event.Retried}},
			{Turn: "4", Body: event.Message{ID: "results"}}, {Turn: "4", Body: event.Text{Text: "Summary."}},
			{Turn: "4", Body: event.Attached{Name: "report"}}, {Turn: "4", Body: event.TurnEnded{Ending: event.Answered}},
		},
	} {
		tracker := Track("c", "mine")
		for _, e := range slices.Concat(started, rest) {
			tracker.Add(e)
		}
		a := tracker.Answer()
		if got := fmt.Sprintf("%s %s %d %s", a.State, a.Final, len(a.Files), a.Say); got != want || a.Message != "mine" {
			t.Errorf("got %+v, want %s", a, want)
		}
	}
}
