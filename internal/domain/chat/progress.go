package chat

import "slices"

// Progress is what stands under the note while a turn runs. Each of its texts is plain, and one line.
type Progress struct {
	// Remark is the newest thing that the agent has said of its work.
	Remark string `json:"remark,omitempty"`
	Todos  []Todo `json:"todos,omitempty"`
}

// MaxProgress is the most bytes that a Progress's lines hold together.
const MaxProgress = 1400

// Step is a tool call, in plain text. Number counts a turn's calls from 1.
type Step struct {
	Number       int
	Tool, Detail string
}

// Todo is a line of the agent's to-do list.
type Todo struct {
	Text   string `json:"text"`
	Active bool   `json:"active,omitempty"`
	Done   bool   `json:"done,omitempty"`
}

// String is the line with a mark for its state.
func (t Todo) String() string {
	switch {
	case t.Done:
		return "✓ " + t.Text
	case t.Active:
		return "▸ " + t.Text
	default:
		return "○ " + t.Text
	}
}

// Lines is the progress as text, for a surface that has no list of its own.
func (p Progress) Lines() (lines []string) {
	if p.Remark != "" {
		lines = append(lines, p.Remark)
	}
	for _, todo := range p.Todos {
		lines = append(lines, todo.String())
	}
	return lines
}

// Same reports whether two look alike.
func (p Progress) Same(q Progress) bool {
	return p.Remark == q.Remark && slices.Equal(p.Todos, q.Todos)
}
