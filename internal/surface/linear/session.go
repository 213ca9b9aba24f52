package linear

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// step is an item of a session's plan.
type step struct {
	Content string `json:"content"`
	Status  string `json:"status"`
}

type sessionLink struct {
	Label string `json:"label"`
	URL   string `json:"url"`
}

type sessionUpdate struct {
	ID    string `json:"id"`
	Input struct {
		Plan  []step        `json:"plan,omitzero"`
		Links []sessionLink `json:"addedExternalUrls,omitzero"`
	} `json:"input"`
}

// SetTodos implements surface.ProgressIndicator, with the session's plan.
func (a *App) SetTodos(ctx context.Context, m chat.Inbound, todos []chat.Todo) error {
	if m.Via == "" {
		return nil
	}
	update := sessionUpdate{ID: m.Via}
	update.Input.Plan = []step{}
	for _, todo := range todos {
		s := step{Content: surface.Quiet(todo.Text), Status: "pending"}
		switch {
		case todo.Done:
			s.Status = "completed"
		case todo.Active:
			s.Status = "inProgress"
		}
		update.Input.Plan = append(update.Input.Plan, s)
	}
	return a.updateSession(ctx, update)
}

// KeepLink implements surface.LinkKeeper.
func (a *App) KeepLink(ctx context.Context, in chat.Address, label, url string) error {
	if in.Via == "" {
		return nil
	}
	update := sessionUpdate{ID: in.Via}
	update.Input.Links = []sessionLink{{Label: label, URL: url}}
	return a.updateSession(ctx, update)
}

func (a *App) updateSession(ctx context.Context, update sessionUpdate) error {
	const set = `mutation($id: String!, $input: AgentSessionUpdateInput!) ` +
		`{ agentSessionUpdate(id: $id, input: $input) { success } }`
	_, err := query(ctx, a, set, update)
	return err
}
