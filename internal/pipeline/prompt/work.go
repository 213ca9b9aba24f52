package prompt

import (
	"strconv"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// toolCall writes out what a call acted on, in at most about limit bytes.
func toolCall(t event.Tool, limit int) string {
	attributes := attribute("name", t.Name)
	if t.Subagent > 0 {
		attributes += attribute("subagent", strconv.Itoa(t.Subagent))
	}
	return fence("tool", attributes, chat.Clip(t.Detail, limit))
}

// newestWork writes out a turn's last tool calls, and the remarks among them. Each text is cut at limit bytes.
func newestWork(s *event.Summary, limit int) (pieces []string) {
	first := max(len(s.Tools)-maxTools, 0)
	remarks := s.Remarks
	for i := first; i <= len(s.Tools); i++ {
		for len(remarks) > 0 && remarks[0].AfterTools <= i {
			if remarks[0].AfterTools == i {
				pieces = append(pieces, fence("remark", "", chat.Clip(remarks[0].Text, limit)))
			}
			remarks = remarks[1:]
		}
		if i == len(s.Tools) {
			break
		}
		tool := s.Tools[i]
		call := toolCall(tool, limit)
		if tool.Result != nil {
			call += fence("result", "", chat.Clip(tool.Result.Output, limit))
		}
		pieces = append(pieces, call)
	}
	return pieces
}

// todoList writes out the to-do list of a turn that was not finished, in at most about limit bytes.
func todoList(s *event.Summary, limit int) string {
	if len(s.Todos) == 0 || s.End.Ending == event.Answered {
		return ""
	}
	var lines []string
	for _, todo := range s.Todos {
		lines = append(lines, string(todo.State)+": "+todo.Text)
	}
	return fence("to-do", "", chat.ClipStart(strings.Join(lines, "\n"), limit))
}
