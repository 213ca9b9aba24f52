package terminal

import (
	"strings"
	"testing"

	"parley/internal/domain/event"
)

func TestSHOW12SHOW13SHOW14SHOW15TheTerminalShowsTheWorkOnce(t *testing.T) {
	list := func(read, mend event.TodoState) event.Todos {
		return event.Todos{Items: []event.Todo{{Text: "Read", State: read}, {Text: "Mend\x1b[2J", State: mend}}}
	}
	s := script{agent: "echo"}
	for _, body := range []event.Body{
		list(event.InProgress, event.Pending),
		event.Text{Text: "Looking."}, event.Retract{Bytes: 8, Remark: true}, event.Remark{Text: "Looking."},
		event.ToolStarted{ID: "1", Name: "agent"}, event.ToolStarted{ID: "2", Name: "edit", Detail: "a", Parent: "1"},
		// The first line of this remark is in the terminal's history before it turns out to be one.
		event.Text{Text: "One.\nTwo."}, event.Retract{Bytes: 9, Remark: true}, event.Remark{Text: "One.\nTwo."},
		event.Remark{Text: "Marked."},
		list(event.Completed, event.Pending),
		event.Waiting{For: "the provider"},
	} {
		s.add(event.Event{Body: body})
	}
	var shown []string
	for _, l := range s.take() {
		shown = append(shown, l.text)
	}
	want := "|echo|· ▸ Read|· ○ " + Printable("Mend\x1b[2J") + "|· Looking.|· agent|· subagent: edit: a|One.|Two.|" +
		"· Marked.|· ✓ Read|· Waiting for the provider."
	if got := strings.Join(shown, "|"); got != want || s.doing != "waiting for the provider" {
		t.Errorf("got %q, while %s; want %q", got, s.doing, want)
	}
}
