package linear

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/google/uuid"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

type activity struct {
	ID        string  `json:"id,omitempty"`
	Session   string  `json:"agentSessionId"`
	Ephemeral bool    `json:"ephemeral,omitempty"`
	Content   content `json:"content"`
}

type content struct {
	Type string `json:"type"`
	Body string `json:"body"`
}

type comment struct {
	ID    string `json:"id"`
	Issue string `json:"issueId"`
	Body  string `json:"body"`
}

type input[T any] struct {
	Input T `json:"input"`
}

// idOf makes a key into an id of the form that Linear lets a caller choose.
func idOf(key string) string { return uuid.NewHash(sha256.New(), uuid.Nil, []byte(key), 4).String() }

// thought is an activity that the session's next activity replaces.
func thought(session, text string) activity {
	return activity{Session: session, Ephemeral: true, Content: content{Type: "thought", Body: text}}
}

func (a *App) act(ctx context.Context, act activity) error {
	const create = `mutation($input: AgentActivityCreateInput!) { agentActivityCreate(input: $input) { success } }`
	_, err := query(ctx, a, create, input[activity]{act})
	return err
}

func (a *App) comment(ctx context.Context, c comment) error {
	const create = `mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success } }`
	_, err := query(ctx, a, create, input[comment]{c})
	return err
}

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	id := idOf(key)
	body := surface.Comment(v)
	if to.Via == "" {
		return chat.MessageID(id), a.comment(ctx, comment{ID: id, Issue: to.Thread.Channel, Body: body})
	}
	kind := "response"
	if v.Asks {
		kind = "elicitation"
	}
	return chat.MessageID(id), a.act(ctx, activity{ID: id, Session: to.Via, Content: content{Type: kind, Body: body}})
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, _ time.Time) (chat.MessageID, error) {
	field := "agentActivities"
	if in.Via == "" {
		field = "comments"
	}
	found, err := query(ctx, a, `query($id: ID!) { `+field+`(filter: {id: {eq: $id}}) { nodes { id } } }`, byID{idOf(key)})
	return chat.MessageID(found.Get("nodes.0.id").Str), err
}

// SetStatus implements surface.StatusIndicator. The next post replaces the status, so there is nothing to clear.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, doing string) error {
	if doing == "" || m.Via == "" {
		return nil
	}
	return a.act(ctx, thought(m.Via, "The agent "+doing+"…"))
}

// SetRemark implements surface.ProgressIndicator.
func (a *App) SetRemark(ctx context.Context, m chat.Inbound, remark, doing string) error {
	if m.Via == "" {
		return nil
	}
	return a.act(ctx, thought(m.Via, surface.Literal(remark)+"\n\nThe agent "+doing+"…"))
}

// step is an item of a session's plan.
type step struct {
	Content string `json:"content"`
	Status  string `json:"status"`
}

type sessionUpdate struct {
	ID    string `json:"id"`
	Input struct {
		Plan []step `json:"plan"`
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
	const set = `mutation($id: String!, $input: AgentSessionUpdateInput!) ` +
		`{ agentSessionUpdate(id: $id, input: $input) { success } }`
	_, err := query(ctx, a, set, update)
	return err
}
