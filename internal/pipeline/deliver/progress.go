package deliver

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// The remark and the to-do list share chat.MaxProgress.
const (
	maxShownRemark = 300
	maxShownTodos  = 10
	maxShownTodo   = 100
)

func oneLine(text string) string { return chat.Visible(strings.Join(strings.Fields(text), " ")) }

// progressOf is what stands under a running turn's note.
func progressOf(s *event.Summary) chat.Progress {
	if s.End != nil {
		return chat.Progress{}
	}
	todos := shorten(todosOf(s))
	for i := range todos {
		todos[i].Text = chat.Clip(todos[i].Text, maxShownTodo)
	}
	return chat.Progress{Remark: newestRemark(s), Todos: todos}
}

func newestRemark(s *event.Summary) string {
	if len(s.Remarks) == 0 {
		return ""
	}
	return chat.Clip(oneLine(s.Remarks[len(s.Remarks)-1].Text), maxShownRemark)
}

func newestStep(s *event.Summary) chat.Step {
	if len(s.Tools) == 0 {
		return chat.Step{}
	}
	call := s.Tools[len(s.Tools)-1]
	return chat.Step{Number: len(s.Tools), Tool: oneLine(call.Name), Detail: chat.Clip(oneLine(call.Detail), maxNote)}
}

func todosOf(s *event.Summary) (todos []chat.Todo) {
	for _, item := range s.Todos {
		todo := item.Shown()
		todo.Text = oneLine(todo.Text)
		todos = append(todos, todo)
	}
	return todos
}

// shorten keeps the part of a long list where the work is, and counts the steps before and after that.
func shorten(all []chat.Todo) []chat.Todo {
	if len(all) <= maxShownTodos {
		return all
	}
	current := slices.IndexFunc(all, func(t chat.Todo) bool { return t.Active })
	if current < 0 {
		current = slices.IndexFunc(all, isOpen)
	}
	if current < 0 {
		current = len(all)
	}
	// The first line and the last each stand for the steps that are left out there, if there are any.
	first := min(max(current-2, 0), len(all)-maxShownTodos)
	last := first + maxShownTodos - 1
	shown := slices.Clone(all[first : last+1])
	shown[0] = together(all[:first+1], "%d earlier steps")
	shown[maxShownTodos-1] = together(all[last:], "%d more steps")
	return shown
}

func isOpen(t chat.Todo) bool { return !t.Done }

func together(todos []chat.Todo, format string) chat.Todo {
	if len(todos) == 1 {
		return todos[0]
	}
	return chat.Todo{Text: fmt.Sprintf(format, len(todos)), Done: !slices.ContainsFunc(todos, isOpen)}
}

// spoken is an answer together with the remarks that were taken out of it. A stream shows that, since it cannot take
// words back. The edit that follows every stream leaves the answer alone.
type spoken struct {
	// text is empty while it would be the same as the answer.
	text []byte
	// between is set from a remark until the next words.
	between bool
}

// add takes a turn's next event, and the summary of those before it.
func (s *spoken) add(body event.Body, before *event.Summary) {
	switch b := body.(type) {
	case event.Retract:
		if !b.Remark {
			*s = spoken{}
			return
		}
		if len(s.text) == 0 {
			s.text = []byte(before.Text())
		}
		s.between = true
	case event.Text:
		if len(s.text) == 0 || len(s.text) > maxAnswer {
			return
		}
		if s.between && !strings.HasPrefix(b.Text, "\n\n") {
			s.text = append(s.text, "\n\n"...)
		}
		s.text = append(s.text, b.Text...)
		s.between = false
	}
}
