package console

import (
	"slices"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// maxDrawnSteps is how many bytes of one turn's tool calls and remarks a page shows.
const maxDrawnSteps = 1 << 20

// newestSteps returns as many of a turn's last calls and remarks as a page shows.
func newestSteps(t ops.Turn) (shown []ops.Step, leftOut int) {
	all := t.Steps()
	size := 0
	for i, s := range slices.Backward(all) {
		size += s.Tool.Size() + len(s.Remark)
		if size > maxDrawnSteps {
			return all[i+1:], i + 1
		}
	}
	return all, 0
}

func shownTodos(items []event.Todo) (todos []chat.Todo) {
	for _, item := range items {
		todos = append(todos, item.Shown())
	}
	return todos
}

func toolTone(tool ops.Tool) string {
	if tool.Failed {
		return "bad"
	}
	return ""
}
