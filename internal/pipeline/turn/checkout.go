package turn

import (
	"context"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/turn/control"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turn/repos"
)

// checkOutWithHistory is for a checkout that the agent asks for. A large repository's history follows beside the turn.
func checkOutWithHistory(p *prepare.Preparer, turn *control.Turn) repos.CheckOut {
	return func(ctx context.Context, repo git.Repo) (string, error) {
		report, err := p.Add(ctx, repo)
		if err != nil {
			return report, err
		}
		return report + "\n" + p.Repos().CompleteAdded(turn.Context(), repo, turn.Beside), nil
	}
}
