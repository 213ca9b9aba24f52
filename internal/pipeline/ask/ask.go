// Package ask holds what turns put to people, and takes their decisions, the same from a button, a form,
// a command and the API. It writes rows; the turn that waits puts the outcome in the log.
package ask

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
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
}

// NewID returns an id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

// Open stores an ask and posts it. No turn waits for an offer to share, so that is not in the log.
func (d *Service) Open(ctx context.Context, tx store.Owned, turn chat.TurnID, r Request) error {
	err := tx.AddAsk(ctx, store.AddAskParams{
		ID: r.ID, ConversationID: tx.ID, TurnID: turn, Asked: store.AsJSON(r.Asked), Form: store.Text(r.Form), Arguments: store.Text(r.Object),
		Speaker: r.Speaker, Starter: r.Starter, Private: r.Private, Logged: r.Sort == event.Share, CreatedAt: store.Now(), DeadlineAt: store.At(r.Deadline),
	})
	if err == nil && r.Sort != event.Share {
		_, err = tx.Append(ctx, turn, r.Asked)
	}
	return errors.Join(err, d.Outbox.Ask(ctx, tx.Tx, r.App, r.Where, r.Asked))
}

// close reports false if the ask has an outcome already.
func (d *Service) close(ctx context.Context, tx *store.Tx, row store.Ask, outcome event.Decided, actor string) (bool, error) {
	outcome.ID = row.ID
	if closed, err := tx.CloseAsk(ctx, row.ID, store.AsJSON(outcome)); closed == 0 {
		return false, err
	}
	d.Store.NotifyWatchers(tx, row.ConversationID)
	c, err := tx.GetConversation(ctx, row.ConversationID)
	what := string(row.Asked.V.Sort)
	if !row.Private && !c.Private {
		what = strings.TrimSpace(what + " " + row.Asked.V.Tool)
		if len(outcome.Changed) > 0 {
			what += ", with changes to " + strings.Join(outcome.Fields(), ", ")
		}
	}
	detail := fmt.Sprintf("%s: %s, in conversation %s", outcome.Outcome, what, c.ID)
	return true, errors.Join(err, d.Outbox.Redraw(ctx, tx, row.ID), tx.Audit(ctx, actor, store.Decided, row.ID, detail))
}

// Settle puts an ask's outcome in the log, and returns it. One that is still open gets the given outcome.
func (d *Service) Settle(ctx context.Context, tx store.Owned, id string, otherwise event.Decided) (event.Decided, error) {
	row, err := tx.GetAsk(ctx, id)
	if err == nil && !row.Outcome.Valid {
		// A decision may get in first, so the row is read again.
		if _, err = d.close(ctx, tx.Tx, row, otherwise, "parley"); err == nil {
			row, err = tx.GetAsk(ctx, id)
		}
	}
	if err != nil || row.Logged {
		return row.Outcome.V, err
	}
	_, err = tx.Append(ctx, row.TurnID, row.Outcome.V)
	return row.Outcome.V, errors.Join(err, tx.SetAskLogged(ctx, id))
}

// Withdraw settles all that a conversation is asking.
func (d *Service) Withdraw(ctx context.Context, tx store.Owned) error {
	rows, err := tx.PendingAsks(ctx, tx.ID)
	for _, row := range rows {
		if err == nil {
			_, err = d.Settle(ctx, tx, row.ID, event.Decided{Outcome: event.Withdrawn})
		}
	}
	return err
}

// Waiting lists what a conversation's turn is waiting for.
func Waiting(ctx context.Context, q *store.Queries, c chat.ConversationID) (open []store.Ask, _ error) {
	rows, err := q.PendingAsks(ctx, c)
	for _, row := range rows {
		if !row.Outcome.Valid {
			open = append(open, row)
		}
	}
	return open, err
}
