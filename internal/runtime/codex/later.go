package codex

import (
	"context"
	"encoding/json"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// The program ends its turn even if subagents are at work or a question is open. Parley's turn waits for those, and
// gives the agent what comes of them in a further turn of the program's.

// The ids of inputs that do not begin Parley's turn, and that may begin one of the program's.
const (
	laterNote  = "parley-note"
	laterSteer = "parley-steer"
)

// settle ends the turn if the agent has finished and nothing more is to come.
func (s *session) settle() {
	t := s.turn
	switch {
	case !t.resting:
	case t.stopping && (t.unread > 0 || t.questions > 0 || len(t.subagents) > 0):
		s.finish(runtime.Done{Interrupted: true, Leftovers: t.cutTools})
	case t.unread > 0, t.subagentsWorking():
	case t.unheard():
		s.Emit(runtime.Woken{})
		s.sendLater(laterNote, []input{{Type: "text", Text: t.takeReports()}})
	case t.questions == 0:
		t.endOpenTools()
		s.finish(runtime.Done{})
	}
}

// sendLater gives the agent more input. That joins the program's turn if one runs, and else starts one.
func (s *session) sendLater(id string, more []input) {
	t := s.turn
	t.unread++
	stdio.Request(&s.rpc, "turn/start", turnParams{Thread: s.thread, Input: more, InputID: id}, func(r reply) {
		if r.Error != nil && s.turn == t {
			s.finish(runtime.Done{Failure: &runtime.Failure{Cause: fault.Unknown, Err: r.Error}})
		}
	})
}

// laterQuestion is one that the agent asks without waiting.
type laterQuestion struct {
	Title   string
	Options []string
}

// askLater passes on the questions of a message. The agent gets the answers as a message too.
func (s *session) askLater(asked []laterQuestion) {
	t := s.turn
	t.questions++
	var request runtime.QuestionRequest
	for _, q := range asked {
		request.Questions = append(request.Questions, runtime.Question{Text: q.Title, Choices: q.Options})
	}
	request.Answer = func(answers [][]string, refusal error) {
		var told []input
		if refusal == nil {
			told, refusal = s.input(context.Background(), runtime.Prompt{Text: answersNote(asked, answers)})
		}
		s.Lock()
		defer s.Unlock()
		t.questions--
		switch {
		case s.turn != t, t.stopping:
		case refusal == nil:
			s.sendLater(laterNote, told)
		case t.resting:
			// The agent has finished without the answer.
			s.settle()
		default:
			note := runtime.Note("Your question has no answer: " + refusal.Error())
			s.sendLater(laterNote, []input{{Type: "text", Text: note}})
		}
	}
	s.Emit(request)
}

// answersNote quotes people's words as JSON, whose escapes keep them from closing the note.
func answersNote(asked []laterQuestion, answers [][]string) string {
	type answered struct {
		Question string   `json:"question"`
		Answer   []string `json:"answer"`
	}
	var all []answered
	for i, answer := range answers {
		all = append(all, answered{asked[i].Title, answer})
	}
	quoted, _ := json.Marshal(all) // texts always encode
	return runtime.Note("People have answered your questions: " + string(quoted))
}
