package codex

import (
	"cmp"
	"encoding/json"

	"parley/internal/runtime"
)

// subagent is what a turn knows of another thread than the agent's own.
type subagent struct {
	// call is the tool call that stands for the subagent, and is the parent of its calls.
	call        string
	path, model string
	// nested is set if another subagent started this one, and so gets its report.
	nested bool
	// turn is the program's turn on that thread, and working is true until that has ended.
	turn    string
	working bool
	total   tokens
	report  string
	// heardAt is the count of the agent's model calls at which it will have read the report, or 0 if there is none.
	heardAt int
}

// maxSubagents bounds what a turn keeps. The program runs only a few at a time.
const maxSubagents = 1000

func (t *turn) subagent(thread string) *subagent {
	a := t.subagents[thread]
	if a == nil {
		a = &subagent{}
		if len(t.subagents) < maxSubagents {
			t.subagents[thread] = a
		}
	}
	return a
}

// delegate takes an item which says that a subagent was started or sent a message. parent is the sender's call.
func (t *turn) delegate(i item, parent string) {
	a := t.subagent(i.AgentThreadID)
	a.path = i.AgentPath
	a.model = cmp.Or(i.Model, a.model)
	if i.Kind == "started" {
		a.nested = parent != ""
		// The agent's own turn could end before the subagent's has begun.
		a.working = a.working || a.turn == ""
	}
	if !t.open[a.call] {
		a.call = i.ID
		t.startTool(runtime.ToolStarted{ID: i.ID, Name: runtime.SubagentTool, Detail: i.AgentPath, Parent: parent})
	}
}

// followSubagent takes a notification about another thread.
func (s *session) followSubagent(method string, n notification) {
	t := s.turn
	a := t.subagent(n.ThreadID)
	switch {
	case method == "turn/started":
		a.turn, a.working = n.Turn.ID, true
		a.report, a.heardAt = "", 0
	case method == "turn/completed" && n.Turn.ID == a.turn:
		a.working = false
		a.heardAt = cmp.Or(a.heardAt, t.afterNextCall())
		a.report = cmp.Or(n.Turn.Error.Message, a.report)
		t.endTool(runtime.ToolEnded{ID: a.call, Output: a.report, Failed: n.Turn.Status != "completed"})
		s.settle()
	case n.TurnID != a.turn:
		t.followEarlier(method, n)
	case method == "thread/tokenUsage/updated" && n.TokenUsage.Total != a.total:
		a.total = n.TokenUsage.Total
		s.Emit(runtime.ModelCall{Model: cmp.Or(a.model, s.model), Tokens: n.TokenUsage.Last.counted()})
	case method == "item/completed" && n.Item.Type == "agentMessage" && n.Item.Phase != commentary:
		a.report, a.heardAt = n.Item.Text, t.afterNextCall()
	default:
		t.followTool(method, n, cmp.Or(a.call, n.ThreadID))
	}
}

// afterNextCall is the count of the agent's model calls once the one under way, and one more, have ended.
func (t *turn) afterNextCall() int { return t.calls + 2 }

func (t *turn) subagentsWorking() bool {
	for _, a := range t.subagents {
		if a.working {
			return true
		}
	}
	return false
}

// unheard reports whether a subagent's report came too late for the agent's last model call.
func (t *turn) unheard() bool {
	for _, a := range t.subagents {
		if !a.nested && a.heardAt > t.calls {
			return true
		}
	}
	return false
}

// takeReports returns a note with the unheard reports. The program would give them only after a further tool call.
func (t *turn) takeReports() string {
	reports := map[string]string{}
	for thread, a := range t.subagents {
		if !a.nested && a.heardAt > t.calls {
			reports[cmp.Or(a.path, thread)] = a.report
		}
		a.heardAt = 0
	}
	quoted, _ := json.Marshal(reports) // texts always encode
	return runtime.Note("Your subagents have finished. Go on, and give your final answer. They report: " + string(quoted))
}
