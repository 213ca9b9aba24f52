package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/uuid"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// session follows one process. The program may answer a steer with a result of its own,
// so a turn lasts until every message sent in it has been consumed or cancelled, and its tasks are over.
type session struct {
	*stdio.Program
	// ready gets the outcome of the start.
	ready  chan error
	memory string
	// mark is the id of the last prompt.
	mark  string
	setUp *setUp
	// lasting is that of the last prompt.
	lasting string
	// allowed is the plan's last known use, which the program does not repeat while it is unchanged.
	allowed runtime.Allowances
	turn    *turn
	box     sandbox.Box
}

var _ runtime.Steerer = (*session)(nil)

func (s *session) Prompt(_ context.Context, p runtime.Prompt) error {
	s.Lock()
	defer s.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	s.turn = newTurn(s.emitWhole)
	s.mark = ""
	s.lasting = p.Lasting
	return s.send(p, false)
}

func (s *session) Steer(_ context.Context, p runtime.Prompt) error {
	s.Lock()
	defer s.Unlock()
	if s.turn == nil {
		return runtime.ErrIdle
	}
	return s.send(p, true)
}

func (s *session) Interrupt(context.Context) error {
	s.Lock()
	defer s.Unlock()
	if s.turn != nil {
		s.turn.stopping = true
		s.interrupt()
		s.settle()
	}
	return nil
}

func (s *session) send(p runtime.Prompt, steer bool) error {
	var content []piece
	for _, image := range p.Images {
		data, err := image.Read()
		if err != nil {
			return err
		}
		encoded := &source{Type: "base64", MediaType: image.Type, Data: data}
		content = append(content, piece{Type: "image", Source: encoded})
	}
	content = append(content, piece{Type: "text", Text: p.Text})
	s.sendContent(steer, content...)
	return nil
}

func (s *session) sendContent(steer bool, content ...piece) {
	s.turn.background.idle = false
	id := uuid.NewString()
	s.mark = cmp.Or(s.mark, id)
	s.turn.open[id] = steer
	prompt := userMessage{Role: "user", Content: content}
	stdio.Send(s.Program, userLine{Type: "user", UUID: id, ClientComposed: true, Message: prompt})
}

func (s *session) control(r request) {
	stdio.Send(s.Program, controlLine{Type: "control_request", RequestID: uuid.NewString(), Request: r})
}

// Line implements stdio.Handler.
func (s *session) Line(data []byte) {
	var l line
	// Other versions add lines and change fields. What does not fit is left empty.
	_ = json.Unmarshal(data, &l)
	switch {
	case l.Type == "control_request":
		s.answer(l.controlLine)
	case l.Type == "control_response":
		s.started(nil)
		s.setUp.answered(l.Response)
	case l.Type == "rate_limit_event":
		if all := l.Limit.allowed(); len(all) > 0 {
			s.allowed = all
		}
	case s.turn == nil:
		if l.Type == "result" && l.IsError {
			s.started(errors.New(strings.Join(l.Errors, "; ")))
		}
	case l.Type == "result":
		s.takeResult(l)
	case l.Type == "command_lifecycle":
		s.followMessage(l.Command, l.State)
	default:
		if l.Type == "stream_event" {
			s.remember(l.SessionID)
		}
		s.turn.follow(l)
		if l.Type == "system" {
			s.followTasks(l)
		}
	}
}

// takeResult takes the end of the program's answer to some of the turn's messages.
func (s *session) takeResult(l line) {
	s.remember(l.SessionID)
	for _, id := range l.Consumed {
		if s.turn.open[id] {
			s.Emit(runtime.Steered{})
		}
	}
	s.turn.endCall()
	s.turn.muted = false
	// A resumed session has results for which no model was called.
	s.turn.paused = s.turn.streamed != ""
	for name, m := range l.Models {
		if strings.TrimSuffix(name, "[1m]") == s.turn.model {
			s.Emit(runtime.ContextSize(m.ContextWindow))
		}
	}
	s.turn.done = s.turn.outcome(l)
	s.consumed(l.Consumed...)
}

// followMessage takes the news that the program has begun on one of the turn's messages, or has dropped it.
func (s *session) followMessage(id, state string) {
	unread, open := s.turn.open[id]
	switch {
	case unread && state == "started":
		s.turn.open[id] = false
		s.turn.muted = false
		s.turn.paused = false
		s.Emit(runtime.Steered{})
	case open && state == "cancelled":
		s.turn.done = runtime.Done{Interrupted: true}
		s.consumed(id)
	}
}

// Ended implements stdio.Handler.
func (s *session) Ended(err error) {
	if s.turn != nil {
		s.Emit(runtime.Done{Failure: &runtime.Failure{Cause: fault.Exited, Err: err}})
		s.turn = nil
	}
}

func (s *session) started(err error) {
	select {
	case s.ready <- err:
	default:
	}
}

func (s *session) remember(id string) {
	if id != s.memory && uuid.Validate(id) == nil {
		s.memory = id
		s.Emit(runtime.Remembered{Memory: id})
	}
}

func (s *session) consumed(ids ...string) {
	for _, id := range ids {
		delete(s.turn.open, id)
	}
	s.settle()
}

func (s *session) finish() {
	if len(s.allowed) > 0 {
		s.Emit(s.allowed)
	}
	done := s.turn.done
	done.Leftovers = s.turn.background.busy()
	s.Emit(done)
	s.turn = nil
}

// emitWhole is Emit, with the end of any output of which the program gives only the start.
func (s *session) emitWhole(e runtime.Event) {
	if result, ok := e.(runtime.ToolEnded); ok {
		result.Output = runtime.SavedOutput(s.box, result.Output)
		e = result
	}
	s.Emit(e)
}
