// Package election makes the model call that picks which agent answers a post that addresses none.
package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/model"
	"parley/internal/lib/live"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/pipeline/inbox"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/store"
)

// Caller makes and pays for those calls.
type Caller struct {
	Store     *store.Store
	Logins    *login.Manager
	Prices    *live.Value[usage.Prices]
	Transport http.RoundTripper
	Log       *slog.Logger
}

// Elect makes the call on the shared logins of the first candidate that has any, and has budget left.
func (c *Caller) Elect(ctx context.Context, e inbox.Election) (string, error) {
	for _, candidate := range e.Candidates {
		if payers := c.payersFor(ctx, candidate, e.Speaker); len(payers) > 0 {
			return c.ask(ctx, e, candidate, payers)
		}
	}
	return "", errors.New("no candidate has a shared key and budget left")
}

// ask tries each of an agent's providers once, in order.
func (c *Caller) ask(ctx context.Context, e inbox.Election, a agent.Agent, payers []login.Payer) (string, error) {
	var failures []error
	for _, payer := range payers {
		grant := model.Grant{
			Login: payer.Login,
			Admit: func(context.Context) error { return nil },
			Meter: func(call model.Call) { c.charge(ctx, a, e.Speaker, payer, call) },
		}
		answer, err := model.Ask(ctx, c.Transport, grant, payer.ElectionModel, e.Instructions, e.Text)
		if err == nil {
			return answer, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", payer.Provider, err))
	}
	return "", errors.Join(failures...)
}

// payersFor returns nil if the agent has no shared login or no budget left.
func (c *Caller) payersFor(ctx context.Context, a agent.Agent, speaker chat.Identity) []login.Payer {
	payers, err := c.Logins.PayersFor(ctx, c.Store.Queries, a, chat.Inbound{Sender: chat.Platform})
	if err != nil {
		return nil
	}
	budgets, err := a.Budget.Budgets(ctx, c.Store.Queries, "", a.ID, speaker)
	// The first budget is a conversation's, and an election belongs to none.
	if err != nil || slices.ContainsFunc(budgets[1:], usage.Budget.Empty) {
		return nil
	}
	return payers
}

func (c *Caller) charge(ctx context.Context, a agent.Agent, speaker chat.Identity, payer login.Payer, call model.Call) {
	cost := c.Prices.Get().Charge(payer.Settings, call)
	err := c.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return meter.Record(ctx, tx, store.Call{
			Agent: a.ID, Speaker: speaker, Payer: payer.ID,
			Tokens: call.Tokens.Total(), Micros: int64(cost), CreatedAt: store.Now(),
		})
	})
	if err != nil {
		c.Log.Error("cannot record a model call", "err", err)
	}
}
