package turn

import (
	"context"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/turn/repos"
)

// thenHistory has a large repository's history follow a checkout that the agent asks for.
func (r *run) thenHistory(checkOut repos.CheckOut) repos.CheckOut {
	return func(ctx context.Context, repo git.Repo) (string, error) {
		report, err := checkOut(ctx, repo)
		if err != nil {
			return report, err
		}
		return report + "\n" + r.repos().CompleteAdded(r.turn.ctx, repo, r.beside), nil
	}
}
