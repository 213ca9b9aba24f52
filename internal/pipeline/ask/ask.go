// Package ask holds what turns put to people, and takes their decisions, the same from a button, a form,
// a command and the API. It writes rows; the turn that waits puts the outcome in the log.
package ask

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/pipeline/deliver"
	"parley/internal/store"
	"parley/internal/store/cluster"
)

// Service is where asks are opened and closed.
type Service struct {
	Store    *store.Store
	Outbox   *deliver.Outbox
	Accounts account.Registry
	Masker   *secret.Masker
	// Conversations is woken for an answer that is to be shared.
	Conversations *cluster.Lanes
	Schedules     Schedules
	Log           *slog.Logger
}

// Request is an ask with what decisions on it need.
type Request struct {
	event.Asked
	// Form is a JSON Schema, and Object the call's arguments, with secrets masked.
	Form, Object     string
	Speaker, Starter chat.Identity
	Private          bool
	// App posts it in reply to Where.
	App   chat.AppID
	Where chat.Inbound
	// Unposted is set if the thread learns of it in another way.
	Unposted bool
}

// NewID returns an id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Open stores an ask and posts it. No turn waits for an offer, so that is not in the log.
func (s *Service) Open(ctx context.Context, tx store.Owned, turn chat.TurnID, r Request) error {
	err := tx.AddAsk(ctx, store.AddAskParams{
		ID:             r.ID,
		ConversationID: tx.ID,
		TurnID:         turn,
		Asked:          store.AsJSON(r.Asked),
		Form:           store.Text(r.Form),
		Arguments:      store.Text(r.Object),
		Speaker:        r.Speaker,
		Starter:        r.Starter,
		Private:        r.Private,
		Logged:         r.Sort.IsOffer(),
		CreatedAt:      store.Now(),
		DeadlineAt:     store.At(r.Deadline),
	})
	if err != nil {
		return err
	}
	s.Store.NotifyWatchers(tx.Tx, store.Asks)
	c, err := tx.GetConversation(ctx, tx.ID)
	if err != nil {
		return err
	}
	s.notifyParent(tx.Tx, c)
	if !r.Sort.IsOffer() {
		if _, err := tx.Append(ctx, turn, r.Asked); err != nil {
			return err
		}
	}
	if r.Unposted {
		return nil
	}
	return s.Outbox.Ask(ctx, tx.Tx, r.App, r.Where, r.Asked)
}

// notifyParent is for the parent's page, which shows its children's asks.
func (s *Service) notifyParent(tx *store.Tx, c store.Conversation) {
	if c.IsChild() {
		s.Store.NotifyWatchers(tx, c.Parent)
	}
}

// close gives an ask its outcome. It reports false if the ask has an outcome already.
func (s *Service) close(
	ctx context.Context, tx *store.Tx, row store.Ask, outcome event.Decided, actor string,
) (bool, error) {
	outcome.ID = row.ID
	closed, err := tx.CloseAsk(ctx, row.ID, store.AsJSON(outcome))
	if err != nil || closed == 0 {
		return false, err
	}
	s.Store.NotifyWatchers(tx, row.ConversationID)
	s.Store.NotifyWatchers(tx, store.Asks)
	c, err := tx.GetConversation(ctx, row.ConversationID)
	if err != nil {
		return false, err
	}
	s.notifyParent(tx, c)
	if err := s.Outbox.Redraw(ctx, tx, row.ID); err != nil {
		return false, err
	}
	return true, tx.Audit(ctx, actor, store.Decided, row.ID, auditDetail(c, row, outcome))
}

// auditDetail describes an outcome for the audit log. It names no tool or field of a private ask or conversation.
func auditDetail(c store.Conversation, row store.Ask, outcome event.Decided) string {
	what := string(row.Asked.V.Sort)
	if !row.Private && !c.Private {
		what = strings.TrimSpace(what + " " + row.Asked.V.Tool)
		if len(outcome.Changed) > 0 {
			what += ", with changes to " + strings.Join(outcome.Fields(), ", ")
		}
	}
	return fmt.Sprintf("%s: %s, in conversation %s", outcome.Outcome, what, c.ID)
}

// Settle puts an ask's outcome in the log, and returns it. An ask that is still open gets the given outcome.
func (s *Service) Settle(
	ctx context.Context, tx store.Owned, id string, otherwise event.Decided,
) (event.Decided, error) {
	row, err := tx.GetAsk(ctx, id)
	if err != nil {
		return event.Decided{}, err
	}
	if !row.Outcome.Valid {
		if _, err := s.close(ctx, tx.Tx, row, otherwise, "parley"); err != nil {
			return event.Decided{}, err
		}
		// A decision may have got in first, so the row is read again.
		row, err = tx.GetAsk(ctx, id)
		if err != nil {
			return event.Decided{}, err
		}
	}
	if row.Logged {
		return row.Outcome.V, nil
	}
	if _, err := tx.Append(ctx, row.TurnID, row.Outcome.V); err != nil {
		return event.Decided{}, err
	}
	return row.Outcome.V, tx.SetAskLogged(ctx, id)
}

// Withdraw settles all that a conversation is asking.
func (s *Service) Withdraw(ctx context.Context, tx store.Owned) error {
	rows, err := tx.PendingAsks(ctx, tx.ID)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if _, err := s.Settle(ctx, tx, row.ID, event.Decided{Outcome: event.Withdrawn}); err != nil {
			return err
		}
	}
	return nil
}

// Waiting lists what a conversation's turn is waiting for, and then what its children's are.
func Waiting(ctx context.Context, q *store.Queries, c chat.ConversationID) (open []store.Ask, _ error) {
	own, err := q.PendingAsks(ctx, c)
	if err != nil {
		return nil, err
	}
	childrens, err := q.ChildrenAsks(ctx, c)
	for _, row := range slices.Concat(own, childrens) {
		if !row.Outcome.Valid {
			open = append(open, row)
		}
	}
	return open, err
}
