package surface

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"parley/internal/domain/chat"
)

// App is an agent's presence on a surface.
type App struct {
	ID      chat.AppID
	Agent   chat.AgentID
	On      chat.Surface
	Surface Surface
	// Watch lists the channels on whose roster the agent is, by id or by name.
	Watch []string
}

// Apps holds every configured app.
type Apps map[chat.AppID]App

// Sorted lists them by id, with the rooms last.
func (all Apps) Sorted() []App {
	rank := map[chat.Surface]int{chat.Rooms: 1}
	return slices.SortedFunc(maps.Values(all), func(a, b App) int { return cmp.Or(rank[a.On]-rank[b.On], cmp.Compare(a.ID, b.ID)) })
}

// Forge finds an agent's app on a repository's host.
func (all Apps) Forge(a chat.AgentID, repository string) (Forge, bool) {
	for _, app := range all {
		if forge, ok := app.Surface.(Forge); ok && app.Agent == a && forge.Hosts(repository) {
			return forge, true
		}
	}
	return nil, false
}

// Locators lists those through which an agent can begin a thread, in the order in which to try them.
func (all Apps) Locators(a chat.AgentID, first chat.AppID) (found []App) {
	for _, app := range all.Sorted() {
		if _, opens := app.Surface.(Locator); opens && app.ID == first {
			found = slices.Insert(found, 0, app)
		} else if opens && app.Agent == a {
			found = append(found, app)
		}
	}
	return found
}

// Backoff is how long to wait after a call has failed this many times in a row.
// It stays short at first, so that an answer follows a brief outage closely.
func (e *Error) Backoff(failures int) time.Duration {
	switch {
	case e.RetryAfter > 0:
		return e.RetryAfter
	case e.Fault == Unauthorized:
		return time.Minute
	case failures > 30:
		return 30 * time.Second
	default:
		return min(125*time.Millisecond<<failures, 3*time.Second)
	}
}

// Temporary reports whether the fault goes away without anyone's help.
func (e *Error) Temporary() bool { return e.Fault == Outage || e.Fault == Throttled }

// Final reports whether it will not go away at all.
func (e *Error) Final() bool { return e.Fault == Refused || e.Fault == Gone }

// Retry repeats call through faults that pass, until ctx ends.
func Retry[T any](ctx context.Context, call func() (T, error)) (v T, err error) {
	err = Repeat(ctx, (*Error).Temporary, func() error {
		v, err = call()
		return err
	})
	return v, err
}

// Repeat makes a call until it succeeds, again turns its fault down, or ctx ends.
func Repeat(ctx context.Context, again func(*Error) bool, call func() error) error {
	for failures := 1; ; failures++ {
		err := call()
		if err == nil || !again(Classify(err)) {
			return err
		}
		select {
		case <-time.After(Classify(err).Backoff(failures)):
		case <-ctx.Done():
			return err
		}
	}
}
