package claude

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// answer passes a request for permission on. Parley's own tools are decided at the gateway.
func (s *session) answer(c controlLine) {
	reply := func(input json.RawMessage, refusal error) {
		p := permission{Behavior: "allow", UpdatedInput: input}
		if refusal != nil {
			p = permission{Behavior: "deny", Message: refusal.Error()}
		}
		s.respond(response{RequestID: c.RequestID, Subtype: "success", Response: p})
	}
	switch r := c.Request; {
	case r.Callback == afterCompaction:
		s.restoreLasting(c.RequestID)
	case r.Subtype != "can_use_tool" || s.turn == nil:
		s.respond(response{RequestID: c.RequestID, Subtype: "error", Error: "Parley does not take this request now."})
	case r.Tool == "AskUserQuestion":
		s.Emit(questions(r.Input, reply))
	case r.Tool == "SendMessage":
		reply(r.Input, checkRecipient(r.Input))
	case r.Tool == "Skill":
		// A skill's file may be a link to any other.
		answer := func(refusal error) { reply(r.Input, refusal) }
		s.Emit(runtime.PermissionRequest{Tool: event.Read, Arguments: r.Input, Answer: answer})
	case sorts[r.Tool] != "":
		answer := s.afterSkills(r.Input, func(refusal error) { reply(r.Input, refusal) })
		s.Emit(runtime.PermissionRequest{Tool: sorts[r.Tool], Arguments: r.Input, Answer: answer})
	default:
		reply(r.Input, nil)
	}
}

func (s *session) respond(r response) {
	stdio.Send(s.Program, controlLine{Type: "control_response", Response: r})
}

func questions(input json.RawMessage, reply func(json.RawMessage, error)) (a runtime.QuestionRequest) {
	asked := gjson.GetBytes(input, "questions")
	for _, q := range asked.Array() {
		question := runtime.Question{Text: q.Get("question").Str, Several: q.Get("multiSelect").Bool()}
		for _, o := range q.Get("options").Array() {
			question.Offer(o.Get("label").Str, o.Get("description").Str)
		}
		a.Questions = append(a.Questions, question)
	}
	a.Answer = func(answers [][]string, refusal error) {
		answered := struct {
			Questions json.RawMessage   `json:"questions"`
			Answers   map[string]string `json:"answers"`
		}{Questions: []byte(asked.Raw), Answers: map[string]string{}}
		for i, answer := range answers {
			answered.Answers[asked.Array()[i].Get("question").Str] = strings.Join(answer, ", ")
		}
		text, _ := json.Marshal(answered)
		reply(text, refusal)
	}
	return a
}
