package turn

import (
	"context"
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/gateway/git"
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
	dropped, err := r.additions.Settle(ctx)
	for _, url := range dropped {
		text := fmt.Sprintf("%s is taken off this thread's repositories. If its name and its branch are right, "+
			"add it again with !repo.", url)
		r.journal.Queue(event.Notice{Text: text})
	}
	return err
}

// checkOutNow serves the checkout tool. It runs on one of the gateway's goroutines, under the agent's grant.
func (r *run) checkOutNow(ctx context.Context, repo git.Repo) (report string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, stepFor)
	defer cancel()
	script := repo.Checkout(r.spec.Branch(repo), r.spec.Message().Work.Commit)
	output, err := r.session.workspace.Worker().Shell(ctx, script...)
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return output, nil
}
