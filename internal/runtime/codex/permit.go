package codex

import (
	"encoding/json"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// serve passes the program's requests on.
func (s *session) serve(in stdio.Incoming[notification]) {
	n := in.Params
	switch {
	case s.turn == nil:
		s.Refuse(in.ID)
	case in.Method == "item/commandExecution/requestApproval":
		arguments, _ := json.Marshal(map[string]string{"command": n.Command, "folder": n.Cwd})
		s.want(in.ID, n.ThreadID, event.Shell, arguments)
	case in.Method == "item/fileChange/requestApproval":
		// The request names only the item that has the changes.
		changes := map[string]string{}
		for _, c := range s.turn.changes[n.ItemID] {
			changes[c.Path] = c.Diff
		}
		arguments, _ := json.Marshal(changes)
		s.want(in.ID, n.ThreadID, event.Edit, arguments)
	case in.Method == "item/tool/requestUserInput":
		s.ask(in.ID, n.Questions)
	default:
		s.Refuse(in.ID)
	}
}

// want sends a refusal's reason as a message, since the reply has no field for one.
func (s *session) want(id json.RawMessage, thread, tool string, arguments json.RawMessage) {
	decide := func(decision string) { stdio.Respond(&s.rpc, id, map[string]string{"decision": decision}) }
	s.Emit(runtime.PermissionRequest{Tool: tool, Arguments: arguments, Answer: func(refusal error) {
		if refusal == nil {
			decide("accept")
			return
		}
		s.Lock()
		defer s.Unlock()
		reason := developerMessage(thread, "Parley declined a tool call: "+refusal.Error())
		stdio.Request(&s.rpc, "thread/inject_items", reason, func(reply) { decide("decline") })
	}})
}

func (s *session) ask(id json.RawMessage, asked []question) {
	var a runtime.QuestionRequest
	for _, q := range asked {
		a.Questions = append(a.Questions, q.plain())
	}
	a.Answer = func(answers [][]string, refusal error) {
		type answer struct {
			Answers []string `json:"answers"`
		}
		byID := map[string]answer{}
		for i, q := range asked {
			if refusal != nil {
				byID[q.ID] = answer{[]string{"(no answer: " + refusal.Error() + ")"}}
			} else {
				byID[q.ID] = answer{answers[i]}
			}
		}
		stdio.Respond(&s.rpc, id, map[string]map[string]answer{"answers": byID})
	}
	s.Emit(a)
}

type question struct {
	ID, Question string
	Options      []struct{ Label, Description string }
}

func (q question) plain() runtime.Question {
	plain := runtime.Question{Text: q.Question}
	for _, o := range q.Options {
		plain.Offer(o.Label, o.Description)
	}
	return plain
}
