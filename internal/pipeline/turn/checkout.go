package turn

import (
	"context"

	"parley/internal/domain/event"
)

// announceRepos stores the repositories that are new to the thread, and tells it of those that the turn does not get.
func (r *run) announceRepos(ctx context.Context) error {
	notices, err := r.additions.Announce(ctx)
	for _, notice := range notices {
		r.journal.Queue(event.Notice{Text: notice})
	}
	return err
}

// settleRepos follows the checkouts at the turn's start.
func (r *run) settleRepos(ctx context.Context) error {
	notices, err := r.additions.Settle(ctx)
	for _, notice := range notices {
		r.journal.Queue(event.Notice{Text: notice})
	}
	return err
}
