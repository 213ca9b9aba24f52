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

func (a *App) act(ctx context.Context, act activity) error {
	_, err := query(ctx, a, `mutation($input: AgentActivityCreateInput!) { agentActivityCreate(input: $input) { success } }`, input[activity]{act})
	return err
}

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (_ chat.MessageID, err error) {
	id, kind := idOf(key), map[bool]string{false: "response", true: "elicitation"}[v.Asks]
	if to.Via == "" {
		_, err = query(ctx, a, `mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success } }`, input[comment]{comment{id, to.Thread.Channel, surface.Comment(v)}})
	} else {
		err = a.act(ctx, activity{ID: id, Session: to.Via, Content: content{kind, surface.Comment(v)}})
	}
	return chat.MessageID(id), err
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, _ time.Time) (chat.MessageID, error) {
	field := map[bool]string{false: "agentActivities", true: "comments"}[in.Via == ""]
	found, err := query(ctx, a, `query($id: ID!) { `+field+`(filter: {id: {eq: $id}}) { nodes { id } } }`, byID{idOf(key)})
	return chat.MessageID(found.Get("nodes.0.id").Str), err
}

// SetStatus implements surface.Cuer. Whatever is posted next takes its place, so there is nothing to clear.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, doing string) error {
	if doing == "" || m.Via == "" {
		return nil
	}
	return a.act(ctx, activity{Session: m.Via, Ephemeral: true, Content: content{"thought", "The agent " + doing + "…"}})
}
