package server

import (
	"context"
	"log/slog"

	"parley/internal/app/config"
	"parley/internal/lib/live"
	"parley/internal/people/account"
	"parley/internal/store"
)

func allAccounts(ctx context.Context, cfg *config.Config, db *store.Store) ([]account.Account, error) {
	return account.Registry{Configured: live.Of(cfg.Users)}.All(ctx, db.Queries)
}

// checkAllow fails for each agent whose `allow` names someone who cannot exist.
func (d *doctor) checkAllow(ctx context.Context) {
	db, err := store.Attach(ctx, sqlitePath(d.cfg), d.cfg.Database)
	if err != nil {
		d.report("allow", "", err)
		return
	}
	defer db.Close()
	accounts, err := allAccounts(ctx, d.cfg, db)
	if err != nil {
		d.report("allow", "", err)
		return
	}
	for _, a := range d.cfg.Agents {
		if d.cfg.NamesPeople(a.ID) {
			d.report("allow/"+string(a.ID), "each entry can match someone", d.cfg.CheckAllow(a, accounts))
		}
	}
}

// logAllow is checkAllow for a server, which must start all the same: only a running one can make an account.
func logAllow(ctx context.Context, cfg *config.Config, db *store.Store, log *slog.Logger) {
	accounts, err := allAccounts(ctx, cfg, db)
	if err != nil {
		log.Warn("cannot check who is allowed", "err", err)
		return
	}
	for _, a := range cfg.Agents {
		if err := cfg.CheckAllow(a, accounts); err != nil {
			log.Error("an agent allows someone who does not exist", "err", err)
		}
	}
}
