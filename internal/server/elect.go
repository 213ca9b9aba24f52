package server

import (
	"context"
	"errors"
	"slices"

	"parley/internal/chat"
	"parley/internal/gateway/model"
	"parley/internal/inbox"
	"parley/internal/metrics"
	"parley/internal/store"
	"parley/internal/usage"
)

// elect makes an election's call on the first shared login among the candidates, and within that agent's budgets.
func (n *Node) elect(ctx context.Context, e inbox.Election) (string, error) {
	for _, a := range e.Candidates {
		payer, err := n.logins.For(ctx, n.Store.Queries, a, chat.Inbound{Sender: chat.Platform})
		pots, potsErr := a.Budget.Pots(ctx, n.Store.Queries, "", a.ID, e.Speaker)
		if err != nil || potsErr != nil || slices.ContainsFunc(pots[1:], usage.Pot.Empty) {
			continue
		}
		return model.Ask(ctx, n.Launcher.Transport, model.Grant{
			Login: payer.Login, Admit: func(context.Context) error { return nil },
			Meter: func(c model.Call) {
				cost, _ := n.runner.Prices.Get().Cost(a.Provider, c.Model, c.Tokens.Plus(c.Unreported))
				metrics.Spend.WithLabelValues(string(a.ID)).Add(float64(cost) / 1e6)
				err := n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
					return tx.AddCall(ctx, store.Call{Agent: a.ID, Speaker: e.Speaker, Payer: payer.ID, Tokens: c.Tokens.Total(), Micros: int64(cost), CreatedAt: store.Now()})
				})
				if err != nil {
					n.Log.Error("cannot record a model call", "err", err)
				}
			},
		}, payer.ElectionModel, e.Instructions, e.Text)
	}
	return "", errors.New("no candidate has a shared key and budget left")
}
