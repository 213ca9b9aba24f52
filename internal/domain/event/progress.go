package event

// Todos is the agent's to-do list. It replaces the turn's earlier one.
type Todos struct {
	Items []Todo `json:"items"`
}

// Todo is one step of the agent's work.
type Todo struct {
	Text  string    `json:"text"`
	State TodoState `json:"state"`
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
