package turn

import (
	"context"
	"errors"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/model"
	"parley/internal/people/usage"
	"parley/internal/store"
)

// Elect makes an election's call on the first shared login among the candidates, and within that agent's budgets.
func (r *Runner) Elect(ctx context.Context, candidates []agent.Agent, speaker chat.Identity, instructions, text string) (string, error) {
	for _, a := range candidates {
		payer, err := r.Logins.For(ctx, r.Store.Queries, a, chat.Inbound{Sender: chat.Platform})
		pots, potsErr := a.Budget.Budgets(ctx, r.Store.Queries, "", a.ID, speaker)
		if err != nil || potsErr != nil || slices.ContainsFunc(pots[1:], usage.Budget.Empty) {
			continue
		}
		return model.Ask(ctx, r.Transport, model.Grant{
			Login: payer.Login, Admit: func(context.Context) error { return nil },
			Meter: func(c model.Call) {
				cost := r.Prices.Get().Charge(a.Provider, c)
				err := r.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
					return charge(ctx, tx, store.Call{Agent: a.ID, Speaker: speaker, Payer: payer.ID, Tokens: c.Tokens.Total(), Micros: int64(cost), CreatedAt: store.Now()})
				})
				if err != nil {
					r.Log.Error("cannot record a model call", "err", err)
				}
			},
		}, payer.ElectionModel, instructions, text)
	}
	return "", errors.New("no candidate has a shared key and budget left")
}
