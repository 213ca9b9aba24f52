package codex

import (
	"errors"
	"testing"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/test/runtimetest"
)

func TestLONG8AQuestionThatExpiresAfterTheAnswerEndsTheTurn(t *testing.T) {
	events := runtimetest.Replay(t, "", func(p *stdio.Program) stdio.Handler {
		s := &session{rpc: rpc{Program: p}, thread: "T"}
		if err := s.Prompt(t.Context(), runtime.Prompt{}); err != nil {
			t.Fatal(err)
		}
		s.Line([]byte(`{"method":"turn/started","params":{"threadId":"T","turn":{"id":"U"}}}`))
		s.Line([]byte(`{"method":"item/completed","params":{"threadId":"T","turnId":"U",` +
			`"item":{"type":"agentMessage","questions":[{"title":"Which?"}]}}}`))
		s.Line([]byte(`{"method":"turn/completed","params":{"threadId":"T","turn":{"id":"U","status":"completed"}}}`))
		if s.turn == nil {
			t.Fatal("the turn ended with its question open")
		}
		question := (<-p.Events()).(runtime.QuestionRequest)
		question.Answer(nil, errors.New("nobody answered"))
		return s
	})
	if done := runtimetest.Only[runtime.Done](events)[0]; done != (runtime.Done{}) {
		t.Errorf("got %+v", done)
	}
}
