package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// session follows one process. The protocol has no steering, so messages wait for the next turn.
type session struct {
	rpc
	id   string
	sees bool
	// preamble has the instructions of a program that takes no file of them. It opens every prompt, since the
	// protocol does not say when a program has compacted earlier prompts away.
	preamble   string
	remembered bool
	turn       *turn
}

type turn struct {
	// passage is the message whose text is being written, if writing is set.
	passage   string
	writing   bool
	tools     map[string]*tool
	cancelled bool
	// pictured is the prompt, if it has pictures and nothing has come of it yet.
	pictured []block
	// cutTools is set if a tool was running when it was cancelled.
	cutTools bool
}

func (s *session) Prompt(_ context.Context, p runtime.Prompt) error {
	s.Lock()
	defer s.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	text := strings.TrimSpace(s.preamble + "\n\n" + p.Text)
	// A program takes a leading slash for one of its commands.
	if strings.HasPrefix(text, "/") {
		text = "\u2060" + text
	}
	prompt := []block{{Type: "text", Text: text}}
	for _, image := range p.Images {
		if data, err := image.Read(); err != nil {
			return err
		} else if s.sees {
			prompt = append(prompt, block{Type: "image", Data: data, MediaType: image.Type})
		}
	}
	s.turn = &turn{tools: map[string]*tool{}}
	s.ask(prompt)
	return nil
}

func (s *session) ask(prompt []block) {
	if s.turn.pictured = nil; len(prompt) > 1 {
		s.turn.pictured = prompt
	}
	stdio.Request(&s.rpc, "session/prompt", sessionParams{Session: s.id, Prompt: prompt}, s.answered)
}

func (s *session) answered(r stdio.Reply[result]) {
	var done runtime.Done
	switch {
	case s.turn.cancelled && (r.Error != nil || r.Result.StopReason != "end_turn"):
		// The protocol does not promise that a cancelled tool's processes have ended.
		done = runtime.Done{Interrupted: true, Leftovers: s.turn.cutTools}
	case r.Error != nil && s.turn.pictured != nil:
		// One damaged picture can fail a whole prompt. The agent can still open the files.
		s.ask(s.turn.pictured[:1])
		return
	case r.Error != nil && r.Error.Code == authRequired:
		done.Failure = &runtime.Failure{Cause: runtime.Login, Err: r.Error}
	case r.Error != nil:
		done.Failure = &runtime.Failure{Err: r.Error}
	case r.Result.StopReason != "end_turn":
		done.Failure = &runtime.Failure{Err: fmt.Errorf("it stopped for %q", r.Result.StopReason)}
	}
	s.turn = nil
	s.Emit(done)
}

func (s *session) Interrupt(context.Context) error {
	s.Lock()
	defer s.Unlock()
	if t := s.turn; t != nil && !t.cancelled {
		t.cancelled, t.cutTools = true, len(t.tools) > 0
		stdio.Notify(&s.rpc, "session/cancel", sessionParams{Session: s.id})
	}
	return nil
}

// Line implements stdio.Handler.
func (s *session) Line(line []byte) {
	switch in := stdio.Read[params](&s.rpc, line); {
	case in.Method == "session/request_permission":
		s.permit(in.ID, in.Params)
	case in.Method != "" && in.ID != nil:
		s.Refuse(in.ID)
	case in.Method == "session/update" && s.turn != nil && in.Params.SessionID == s.id:
		s.follow(in.Params.Update)
	}
}

// permit passes a request for permission on, if it is for a built-in tool. It never grants one for good.
func (s *session) permit(id json.RawMessage, p params) {
	answer := func(refusal error) {
		var chosen permission
		chosen.Outcome.Outcome = "cancelled"
		for _, o := range p.Options {
			if o.Kind == "allow_once" && refusal == nil || o.Kind == "reject_once" && refusal != nil {
				chosen.Outcome.Outcome, chosen.Outcome.Option = "selected", o.OptionID
			}
		}
		stdio.Respond(&s.rpc, id, chosen)
	}
	if s.turn == nil || s.turn.cancelled {
		answer(runtime.ErrIdle)
		return
	}
	call := cmp.Or(s.turn.tools[p.ToolCall.ToolCallID], &tool{})
	sort := cmp.Or(toolNames[p.ToolCall.Kind], call.sort)
	if sort == "" {
		answer(nil)
		return
	}
	arguments := p.ToolCall.RawInput
	if len(gjson.ParseBytes(arguments).Map()) == 0 {
		arguments, _ = json.Marshal(map[string]string{"on": cmp.Or(call.Detail, p.ToolCall.Title)})
	}
	s.Emit(runtime.Wants{Tool: sort, Arguments: arguments, Answer: answer})
}

func (s *session) follow(u update) {
	switch t := s.turn; u.SessionUpdate {
	case "agent_message_chunk":
		if text := gjson.GetBytes(u.Content, "text").Str; text != "" {
			s.Emit(runtime.Text{Text: text, Opens: !t.writing || u.MessageID != t.passage})
			t.writing, t.passage = true, u.MessageID
		}
	case "tool_call", "tool_call_update":
		s.followTool(u)
	case "usage_update":
		s.Emit(runtime.ContextSize(u.Size))
	case "agent_thought_chunk", "plan":
		s.Emit(runtime.Thinking{})
	default:
		return
	}
	if s.turn.pictured = nil; !s.remembered {
		s.remembered = true
		s.Emit(runtime.Remembered{Memory: s.id})
	}
}

// maxOpenTools bounds the calls that are announced and not finished. Any more are not shown.
const maxOpenTools = 1000

// followTool reports a call once it runs, since its input may come after its announcement.
func (s *session) followTool(u update) {
	call := s.turn.tools[u.ToolCallID]
	if call == nil {
		if len(s.turn.tools) == maxOpenTools {
			return
		}
		call = &tool{}
		s.turn.tools[u.ToolCallID], s.turn.writing = call, false
	}
	call.add(u)
	if !call.started && (call.Detail != "" || u.Status != "" && u.Status != "pending") {
		call.started = true
		s.Emit(call.ToolStarted)
	}
	if u.Status == "completed" || u.Status == "failed" {
		delete(s.turn.tools, u.ToolCallID)
		s.Emit(runtime.ToolEnded{ID: call.ID, Output: call.output, Failed: u.Status == "failed" || gjson.GetBytes(u.RawOutput, "metadata.exit").Int() != 0})
	}
}

// Ended implements stdio.Handler.
func (s *session) Ended(err error) {
	if s.turn != nil {
		s.turn = nil
		s.Emit(runtime.Done{Failure: &runtime.Failure{Cause: runtime.Exited, Err: err}})
	}
}
