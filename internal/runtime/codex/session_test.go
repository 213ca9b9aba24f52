package codex

import (
	"strings"
	"testing"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/test/runtimetest"
)

// These lines are written from the protocol's schema.
const (
	cutCommand = `{"method":"item/started","params":{"threadId":"T","turnId":"U",` +
		`"item":{"type":"commandExecution","id":"c"}}}
{"method":"turn/completed","params":{"threadId":"T","turn":{"id":"U","status":"interrupted"}}}
{"id":3,"result":{}}
`
	subagentsEdit = `{"method":"item/started","params":{"threadId":"S",` +
		`"item":{"type":"fileChange","id":"e","changes":[{"path":"a.go","diff":"+x"}]}}}
{"id":0,"method":"item/fileChange/requestApproval","params":{"threadId":"S","itemId":"e"}}
`
)

func replay(t *testing.T, interrupted bool, output string) []runtime.Event {
	return runtimetest.Replay(t, output, func(p *stdio.Program) stdio.Handler {
		s := &session{rpc: rpc{Program: p}, thread: "T"}
		err := s.Prompt(t.Context(), runtime.Prompt{})
		s.Line([]byte(`{"method":"turn/started","params":{"threadId":"T","turn":{"id":"U"}}}`))
		if err != nil || interrupted && s.Interrupt(t.Context()) != nil {
			t.Fatal("the turn did not begin", err)
		}
		return s
	})
}

func TestTURN6ACommandThatCrossesAnInterruptIsALeftover(t *testing.T) {
	if done := runtimetest.Only[runtime.Done](replay(t, true, cutCommand))[0]; !done.Interrupted || !done.Leftovers {
		t.Errorf("got %+v", done)
	}
}

func TestASK3ASubagentsEditShowsItsChanges(t *testing.T) {
	got := runtimetest.Only[runtime.PermissionRequest](replay(t, false, subagentsEdit))
	if len(got) != 1 || !strings.Contains(string(got[0].Arguments), "a.go") {
		t.Errorf("got %+v", got)
	}
}
