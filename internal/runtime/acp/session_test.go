package acp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/test/runtimetest"
)

const endOfTurn = `{"id":1,"result":{"stopReason":"end_turn"}}` + "\n"

func update(body string) string {
	return `{"method":"session/update","params":{"sessionId":"S","update":` + body + "}}\n"
}

func says(text string) string {
	return update(fmt.Sprintf(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}`, text))
}

// replay returns the events of a turn in which the program writes output.
func replay(t *testing.T, output string) []runtime.Event {
	return runtimetest.Replay(t, output, func(p *stdio.Program) stdio.Handler {
		s := &session{rpc: rpc{Program: p}, id: "S"}
		if err := s.Prompt(t.Context(), runtime.Prompt{}); err != nil {
			t.Fatal(err)
		}
		return s
	})
}

func wantAnswered(t *testing.T, events []runtime.Event) {
	t.Helper()
	if done := runtimetest.Only[runtime.Done](events)[0]; done.Failure != nil {
		t.Errorf("the turn failed: %v", done.Failure.Err)
	}
}

func TestTURN10ALongLineAndABurstOfUpdatesArriveWhole(t *testing.T) {
	const long, burst = 11 << 20, 3000
	events := replay(t, says(strings.Repeat("x", long))+strings.Repeat(says("y"), burst)+endOfTurn)
	wantAnswered(t, events)
	size := 0
	for _, piece := range runtimetest.Only[runtime.Text](events) {
		size += len(piece.Text)
	}
	if size != long+burst {
		t.Errorf("%d bytes of text arrived", size)
	}
}

func TestTURN10UpdatesOfAnotherVersionAreSkipped(t *testing.T) {
	events := replay(t, update(`{"sessionUpdate":"novel","content":{"type":"text","text":"not an answer"}}`)+
		update(`{"sessionUpdate":"novel","toolCallId":"c","title":"not a call","status":"completed"}`)+
		update(`{"sessionUpdate":"agent_message_chunk","content":7}`)+
		update(`{"sessionUpdate":"agent_message_chunk","novel":1,"content":{"type":"text","text":"a"}}`)+
		endOfTurn)
	wantAnswered(t, events)
	if texts := runtimetest.Only[runtime.Text](events); !slices.Equal(texts, []runtime.Text{{Text: "a", Opens: true}}) {
		t.Errorf("got the texts %+v", texts)
	}
	if calls := runtimetest.Only[runtime.ToolStarted](events); len(calls) > 0 {
		t.Errorf("got the calls %+v", calls)
	}
}

func BenchmarkAPieceOfText(b *testing.B) {
	line := []byte(says("a few words of an answer"))
	for b.Loop() {
		// An update for another session is read in full, and emits nothing.
		s := &session{id: "other", turn: &turn{}}
		s.Line(line)
	}
}
