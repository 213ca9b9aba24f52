package repos

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/surface"
)

// workflowsDenied tells the agent why a push is refused, and what it and the owner can do.
func workflowsDenied(w git.Workflows) error {
	const optIn = "With `push_workflows: true`, the owner can let this agent ask an operator for such a push"
	files := chat.Clip(strings.Join(w.Files, ", "), 1000)
	if w.ByHost {
		return fmt.Errorf("GitHub counts the workflow file %s as changed by this push, though you did not write it. "+
			"Rebase onto the newest base branch, and push again. %s", files, optIn)
	}
	return fmt.Errorf("the push changes workflow files (%s), which run with the repository's secrets. "+
		"Take that change out of every commit, and tell the person what to change. %s", files, optIn)
}

// forWorkflows gives a repository with a token for one approved push that changes workflow files. A repository
// with a credential of its own keeps that.
func (r *Repos) forWorkflows(ctx context.Context, repo git.Repo) (_ git.Repo, revoke func(), _ error) {
	if !r.Guard.MayPushWorkflows() {
		return repo, nil, errors.New("the owner has switched off `push_workflows` meanwhile, so the push was not made")
	}
	if !repo.AppToken {
		return repo, func() {}, nil
	}
	host, _ := r.Guard.Forge(repo.URL)
	token, revoke, err := surface.WorkflowToken(ctx, host, repo.URL, r.Log)
	if err != nil && surface.Classify(err).Final() {
		return repo, nil, fmt.Errorf("the push was approved, but the app may not change workflow files: %w", err)
	}
	if err != nil {
		return repo, nil, r.Approvals.Conceal("the push was approved, but the host gave Parley no token for it", err)
	}
	if token != "" {
		repo.Token = token
	}
	return repo, revoke, nil
}
