package event

import (
	"fmt"

	"parley/internal/domain/chat"
)

// Todos is the agent's to-do list. It replaces the turn's earlier one.
type Todos struct {
	Items []Todo `json:"items"`
}

// Todo is one step of the agent's work.
type Todo struct {
	Text  string    `json:"text"`
	State TodoState `json:"state" enum:"pending,in_progress,completed"`
}

// Shown is the step as a line of a list.
func (t Todo) Shown() chat.Todo {
	return chat.Todo{Text: t.Text, Active: t.State == InProgress, Done: t.State == Completed}
}

// Score says how far a list has come, as in "2 of 5 done". It is empty if the list is.
func Score(todos []Todo) string {
	if len(todos) == 0 {
		return ""
	}
	done := 0
	for _, t := range todos {
		if t.State == Completed {
			done++
		}
	}
	return fmt.Sprintf("%d of %d done", done, len(todos))
}

// TodoState is how far a step has come.
type TodoState string

// The states of a step.
const (
	Pending    TodoState = "pending"
	InProgress TodoState = "in_progress"
	Completed  TodoState = "completed"
)

// Remark is something that the agent said of its progress. It is no part of the answer.
type Remark struct {
	Text string `json:"text"`
}

// Waiting says what the turn is waiting for, until the next Waiting or the turn's end.
type Waiting struct {
	// For ends the sentence "Waiting for". It is empty when the wait is over.
	For string `json:"for,omitempty"`
}

func (Todos) Kind() Kind   { return "todos" }
func (Remark) Kind() Kind  { return "remark" }
func (Waiting) Kind() Kind { return "waiting" }
