// Package election makes the model call that picks which agent answers a post that addresses none.
package election

import (
	"context"
	"errors"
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

// Elect makes the call on the first shared login among the candidates whose agent has budget left.
func (c *Caller) Elect(ctx context.Context, e inbox.Election) (string, error) {
	for _, candidate := range e.Candidates {
		payer, ok := c.payerFor(ctx, candidate, e.Speaker)
		if !ok {
			continue
		}
		grant := model.Grant{
			Login: payer.Login,
			Admit: func(context.Context) error { return nil },
			Meter: func(call model.Call) { c.charge(ctx, candidate, e.Speaker, payer, call) },
		}
		return model.Ask(ctx, c.Transport, grant, payer.ElectionModel, e.Instructions, e.Text)
	}
	return "", errors.New("no candidate has a shared key and budget left")
}

func (c *Caller) payerFor(ctx context.Context, a agent.Agent, speaker chat.Identity) (login.Payer, bool) {
	payer, err := c.Logins.PayerFor(ctx, c.Store.Queries, a, chat.Inbound{Sender: chat.Platform})
	if err != nil {
		return payer, false
	}
	budgets, err := a.Budget.Budgets(ctx, c.Store.Queries, "", a.ID, speaker)
	if err != nil {
		return payer, false
	}
	// The first budget is a conversation's, and an election belongs to none.
	return payer, !slices.ContainsFunc(budgets[1:], usage.Budget.Empty)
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
