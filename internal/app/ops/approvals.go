package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

// Approval is a question or an approval. After an edit, its arguments are those that ran.
type Approval struct {
	event.Asked
	Conversation chat.ConversationID `json:"conversation"`
	Agent        string              `json:"agent"`
	At           time.Time           `json:"asked"`
	// Outcome is absent while it is open.
	Outcome *event.Decided `json:"outcome,omitempty"`
}

// Approvals is the list of those that are open, oldest first.
type Approvals struct {
	Approvals []Approval `json:"approvals" nullable:"false"`
}

// ApprovalInFull adds what deciding it takes.
type ApprovalInFull struct {
	Approval
	Call   json.RawMessage `json:"call,omitempty" doc:"The arguments, uncut, while it is open."`
	Fields []chat.Field    `json:"fields,omitempty" doc:"Its form, if it has one."`
	Kept   []string        `json:"kept,omitempty" doc:"The arguments that are not on the form."`
	// Refusal is empty if the caller may decide.
	Refusal string `json:"refusal,omitempty"`
}

// approval returns false for one that the caller is not to know of.
func (s *Service) approval(ctx context.Context, by Caller, row store.Ask) (a Approval, visible bool, err error) {
	c, err := s.readable(ctx, by, row.ConversationID)
	own, ownErr := s.identities(ctx, by)
	if _, refused := errors.AsType[*Refusal](err); refused || row.Private && !slices.Contains(own, row.Speaker) {
		return a, false, ownErr
	}
	return s.describeApproval(c, row), true, cmp.Or(err, ownErr)
}

func (s *Service) describeApproval(c store.Conversation, row store.Ask) Approval {
	a := Approval{Asked: row.Asked.V, Conversation: c.ID, Agent: s.Agents.Get().Handle(c.Agent), At: row.CreatedAt.UTC()}
	if row.Outcome.Valid {
		a.Asked, a.Outcome = a.After(row.Outcome.V), &row.Outcome.V
	}
	return a
}

// Approvals lists what is waiting, in the conversations that the caller can read.
func (s *Service) Approvals(ctx context.Context, by Caller) (Approvals, error) {
	rows, err := s.Store.OpenAsks(ctx, store.Now())
	all, err := Approvals{[]Approval{}}, cmp.Or(by.may(Read), err)
	for _, row := range rows {
		a, visible, rowErr := s.approval(ctx, by, row)
		if err = cmp.Or(err, rowErr); visible {
			all.Approvals = append(all.Approvals, a)
		}
	}
	return all, err
}

// Approval describes one, also after it has closed.
func (s *Service) Approval(ctx context.Context, by Caller, id string) (full ApprovalInFull, err error) {
	if err := by.may(Read); err != nil {
		return full, err
	}
	row, err := s.Store.GetAsk(ctx, store.Text(id))
	var visible bool
	if err == nil {
		full.Approval, visible, err = s.namedApproval(ctx, by, row)
	}
	if store.NotFound(err) || err == nil && !visible {
		return ApprovalInFull{}, refuse(NotFound, "nothing that you can see has the id %q", id)
	}
	actor, actorErr := s.actor(ctx, by)
	if err := cmp.Or(err, actorErr); err != nil || row.Outcome.Valid {
		return full, err
	}
	if full.Call = []byte(row.Arguments); row.Asked.V.Editable || row.Asked.V.Sort == event.Question && len(row.Asked.V.Choices) == 0 {
		full.Fields, full.Kept = ask.Shown(row).Fields, ask.FormOf(row).Kept
	}
	if err := cmp.Or(by.may(Write), actor.May(row)); err != nil {
		full.Refusal = err.Error()
	}
	return full, nil
}

func (s *Service) actor(ctx context.Context, by Caller) (ask.Actor, error) {
	return s.Inbox.Asks.Actor(ctx, s.Store.Queries, by.Person, chat.API, by.acting())
}

// Decide approves, edits, denies or answers. The first decision stands.
func (s *Service) Decide(ctx context.Context, by Caller, id string, d ask.Decision) (outcome event.Decided, err error) {
	if err := by.may(Write); err != nil {
		return outcome, err
	}
	// Whoever decides must be able to see what, also with a token that cannot list.
	by.scopes = append(slices.Clip(by.scopes), Read)
	_, err = s.Approval(ctx, by, id)
	actor, actorErr := s.actor(ctx, by)
	if err = cmp.Or(err, actorErr); err == nil {
		err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			outcome, err = s.Inbox.Asks.Decide(ctx, tx, id, actor, d)
			return err
		})
	}
	if problems, ok := errors.AsType[form.Problems](err); ok {
		return outcome, &Refusal{Fault: Invalid, Say: problems.Error(), Fields: problems}
	} else if _, ok := errors.AsType[ask.Closed](err); ok {
		return outcome, refuse(Conflict, "%s", err)
	} else if _, ok := errors.AsType[ask.Refusal](err); ok {
		return outcome, refuse(Forbidden, "%s", err)
	}
	return outcome, err
}
