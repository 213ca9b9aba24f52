package linear

import (
	"cmp"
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
	// Signal is "select" where there are Choices.
	Signal  string  `json:"signal,omitempty"`
	Choices choices `json:"signalMetadata,omitzero"`
}

type choices struct {
	Options []option `json:"options"`
}

// option is a choice. Its value comes back as a prompt by whoever picks it.
type option struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

type content struct {
	Type string `json:"type"`
	Body string `json:"body,omitempty"`
	// An action has these in place of a body.
	Action    string `json:"action,omitempty"`
	Parameter string `json:"parameter,omitempty"`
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
	act := activity{ID: id, Session: to.Via, Content: content{Type: "response", Body: body}}
	switch {
	case v.Asks:
		act.Content.Type = "elicitation"
	case v.Fails:
		act.Content.Type = "error"
	}
	for _, reply := range v.Replies {
		act.Signal = "select"
		act.Choices.Options = append(act.Choices.Options, option{Label: surface.Quiet(reply.Label), Value: reply.Text})
	}
	return chat.MessageID(id), a.act(ctx, act)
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

// AddStep implements surface.ProgressIndicator.
func (a *App) AddStep(ctx context.Context, m chat.Inbound, step chat.Step) error {
	if m.Via == "" {
		return nil
	}
	// Linear requires a parameter.
	action := content{Type: "action", Action: surface.Quiet(step.Tool), Parameter: cmp.Or(surface.Quiet(step.Detail), "…")}
	return a.act(ctx, activity{Session: m.Via, Content: action})
}
