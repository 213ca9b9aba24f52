package journal

import (
	"context"
	"slices"
	"strings"
	"sync"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/internal/store"
)

const (
	maxTodos    = 100
	maxTodoText = 200
	maxWaitFor  = 100
)

// addTodos queues the agent's to-do list, if that has changed.
func (j *Journal) addTodos(list runtime.Todos) {
	// The agent changes its list with a tool, but some programs tell of that in the middle of a passage.
	j.text.followed = true
	items := []event.Todo{}
	for _, item := range list.Items[:min(len(list.Items), maxTodos)] {
		item.Text = strings.TrimSpace(j.clean(item.Text, maxTodoText))
		if item.State != event.InProgress && item.State != event.Completed {
			item.State = event.Pending
		}
		if item.Text != "" {
			items = append(items, item)
		}
	}
	if !slices.Equal(items, j.todos) {
		j.todos = items
		j.Queue(event.Todos{Items: items})
	}
}

// wait is what the log says that the turn waits for.
type wait struct {
	// mu is held during the write, so that waits are logged in order and none after the turn's end.
	mu     sync.Mutex
	what   string
	closed bool
}

func (w *wait) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
}

// SetWaiting logs at once what the turn waits for, or with "" that the wait is over. Any goroutine may call it.
func (j *Journal) SetWaiting(ctx context.Context, what string) error {
	what = j.clean(what, maxWaitFor)
	j.wait.mu.Lock()
	defer j.wait.mu.Unlock()
	if j.wait.closed || j.wait.what == what {
		return nil
	}
	err := j.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := j.audience.Record(ctx, tx, event.Waiting{For: what})
		return err
	})
	if err == nil {
		j.wait.what = what
	}
	return err
}
