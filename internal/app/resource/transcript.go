package resource

import (
	"encoding/json"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// Turn is one turn's events, folded.
type Turn struct {
	ID       chat.TurnID     `json:"id"`
	Seq      int64           `json:"seq" doc:"The number of its first event."`
	Started  time.Time       `json:"started"`
	Ended    time.Time       `json:"ended,omitzero"`
	Messages []event.Message `json:"messages" nullable:"false"`
	Tools    []Tool          `json:"tools,omitempty"`

	Remarks    []event.PlacedRemark `json:"remarks,omitempty" doc:"What the agent said of its progress."`
	Todos      []event.Todo         `json:"todos,omitempty" doc:"The agent's to-do list, as it last stood."`
	WaitingFor string               `json:"waiting_for,omitempty" doc:"What holds up a running turn, if not a person."`

	Approvals []DecidedCall `json:"approvals,omitempty" doc:"The calls that were put to people and have their outcome."`

	Questions []DecidedQuestion `json:"questions,omitempty" doc:"The agent's questions that have their outcome."`

	Text string `json:"text" doc:"The answer, so far."`

	Result rawJSON `json:"result,omitempty" doc:"The JSON that it ends in, if that fits the agent's output schema."`

	Private bool             `json:"private,omitempty" doc:"Set if only its speaker can read it."`
	Notices []string         `json:"notices,omitempty"`
	Files   []event.Attached `json:"files,omitempty"`
	Usage   *event.Usage     `json:"usage,omitempty"`
	Ending  event.Ending     `json:"ending,omitempty" doc:"Absent while it runs."`
	Say     string           `json:"say,omitempty"`
	Undone  bool             `json:"undone,omitempty"`
}

// Tool is a call with its result.
type Tool struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
	Output string `json:"output,omitempty"`
	Failed bool   `json:"failed,omitempty"`

	Arguments []event.CallArgument `json:"arguments,omitempty"`
	Edits     []event.FileEdit     `json:"edits,omitempty"`

	Subagent int `json:"subagent,omitempty" doc:"Which of the turn's subagents made the call, counting from 1."`
}

// Step is a remark, or else a tool call.
type Step struct {
	Remark string
	Tool   Tool
}

// Steps lists a turn's remarks and tool calls in the order in which they came.
func (t Turn) Steps() (all []Step) {
	remarks := t.Remarks
	for i, tool := range t.Tools {
		for len(remarks) > 0 && remarks[0].AfterTools <= i {
			all = append(all, Step{Remark: remarks[0].Text})
			remarks = remarks[1:]
		}
		all = append(all, Step{Tool: tool})
	}
	for _, r := range remarks {
		all = append(all, Step{Remark: r.Text})
	}
	return all
}

// DecidedCall is a call that was put to people.
type DecidedCall struct {
	Tool      string           `json:"tool"`
	Arguments []event.Argument `json:"arguments,omitempty" doc:"After an edit, those that ran."`
	Outcome   event.Decided    `json:"outcome"`
}

// DecidedQuestion is a question that was put to people.
type DecidedQuestion struct {
	Text    string        `json:"text"`
	Outcome event.Decided `json:"outcome"`
}

// Transcript is a page of turns, oldest first.
type Transcript struct {
	Turns []Turn `json:"turns" nullable:"false"`
	Next  int64  `json:"next,omitempty" doc:"Pass it as after for the next page."`
}

func (t Turn) Size() int {
	size := len(t.Text) + len(t.Result)
	for _, m := range t.Messages {
		size += len(m.Text)
	}
	for _, remark := range t.Remarks {
		size += len(remark.Text)
	}
	for _, tool := range t.Tools {
		size += tool.Size()
	}
	return size
}

// Size is about how many bytes the call takes on a page.
func (t Tool) Size() int {
	size := 200 + len(t.Name) + len(t.Detail) + len(t.Output)
	for _, argument := range t.Arguments {
		size += len(argument.Name) + len(argument.Value)
	}
	for _, edit := range t.Edits {
		size += len(edit.Path) + len(edit.Diff)
	}
	return size
}

type rawJSON = json.RawMessage
