// Package repos is one turn's dealings with its git repositories: tokens, pushes, and following what people have
// pushed.
package repos

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/workspace/worker"
)

// Access is what one worker's git calls share from turn to turn. The tokens never enter its sandbox.
type Access struct {
	tokens  surface.Tokens
	authors surface.Cache[authorKey, forge.Author]
	// locks orders the calls' changes to what is known of the branches.
	locks git.Locks
	// tipOnly has a bool for each checkout that has been looked at, by its URL.
	tipOnly sync.Map
}

// Revoke ends the tokens, once the worker has stopped.
func (a *Access) Revoke(log *slog.Logger) { a.tokens.Revoke(log) }

// Repos are one turn's repositories.
type Repos struct {
	Spec      turnspec.Spec
	Guard     *turnspec.Guard
	Approvals *approval.Approvals
	Access    *Access
	Worker    *worker.Worker
	Mirrors   *git.Mirrors
	Store     *store.Queries
	Claim     *store.Claim
	Log       *slog.Logger
	// FirstSeq is the turn's first event.
	FirstSeq int64
	// HandedOut has the trees that people have taken with `parley checkout`.
	HandedOut []string
}

// Grant lets the gateway fetch and push for the turn.
func (r *Repos) Grant() git.Grant {
	return git.Grant{
		Tracker:      r.tracker(),
		Current:      r.WithToken,
		Permit:       r.clearPush,
		ForWorkflows: r.forWorkflows,
		Authors:      r.authors,
		Failed:       func(err error) { r.Log.Warn("cannot use a repository", "err", err) },
	}
}

// AgentGrant is Grant for the agent's own git. The host of a repository that the turn does not have learns a name that
// the agent chose, so a held turn first asks its speaker, as it does for any other host.
func (r *Repos) AgentGrant() git.Grant {
	grant := r.Grant()
	grant.Current = func(ctx context.Context, url string) (git.Repo, error) {
		if _, has := r.Guard.Has(url); !has {
			if err := r.Approvals.ClearHost(ctx, repolist.Host(url)); err != nil {
				return git.Repo{}, git.RefusedError("That repository was not fetched: " + err.Error())
			}
		}
		return r.WithToken(ctx, url)
	}
	return grant
}

func (r *Repos) tracker() git.Tracker {
	return git.Tracker{
		Mirrors:    r.Mirrors,
		Store:      histories{conversation: r.Spec.Conversation.ID, store: r.Store, claim: r.Claim},
		Locks:      &r.Access.locks,
		OwnBranch:  r.Spec.OwnBranch(),
		PullURL:    r.Spec.Message().Work.URL,
		PullBranch: r.Spec.PullBranch(),
		Turn:       r.FirstSeq,
		HandedOut:  r.HandedOut,
	}
}

// WithToken gives a repository with a token from its forge, unless it has one of its own. A fork's pull request always
// gets the forge's, which on GitHub can only read.
func (r *Repos) WithToken(ctx context.Context, url string) (git.Repo, error) {
	repo, err := r.Guard.Repo(ctx, url)
	if err != nil {
		return repo, err
	}
	fork := r.Spec.Message().Work.Fork
	host, onForge := r.Guard.Forge(url)
	if !onForge || repo.Token != "" && !fork {
		return repo, nil
	}
	repo.User = ""
	repo.AppToken = true
	repo.Token, err = r.Access.tokens.Get(ctx, host, url, !fork)
	return repo, err
}

// pushArguments are what people are shown of a push.
type pushArguments struct {
	Repository string `json:"repository"`
	Ref        string `json:"ref"`
	From       string `json:"from"`
	To         string `json:"to"`
	Undoes     string `json:"undoes,omitempty"`
	Workflows  string `json:"workflow_files,omitempty"`
	Diff       string `json:"workflow_diff,omitempty"`
}

// clearPush has the policy decide on a push. With no rule, a push to another ref than the conversation's own asks.
// A push that would undo what a person did, or change a workflow file, asks even where a rule allows pushes.
func (r *Repos) clearPush(ctx context.Context, repo git.Repo, push git.Push) error {
	call := approval.Call{Tool: "push", Does: "Moves a ref in a repository, with force if need be.", Usual: policy.Ask}
	call.Lasting = !push.Deletes()
	call.Targets = []string{"repository", "ref"}
	if push.Deletes() {
		call.Does = "Deletes a ref in a repository."
	} else if push.Own || push.Ref == "refs/heads/"+r.Spec.Branch(repo) {
		call.Usual = policy.Allow
	}
	if push.Loss.Any() {
		call.Does = "Undoes something that a person did in a repository."
		call.AlwaysAsks = true
	}
	if len(push.Workflows.Files) > 0 {
		if !r.Guard.MayPushWorkflows() {
			return workflowsDenied(push.Workflows)
		}
		call.Does += " It changes workflow files, which then run with the repository's secrets."
		call.AlwaysAsks = true
	}
	call.Arguments, _ = json.Marshal(pushArguments{ // it holds only strings
		Repository: repo.URL, Ref: push.Ref, From: push.Old[:12], To: push.New[:12], Undoes: push.Loss.String(),
		Workflows: strings.Join(push.Workflows.Files, ", "), Diff: push.Workflows.Diff,
	})
	_, err := r.Approvals.Clear(ctx, call)
	if err != nil && push.Loss.Any() {
		return fmt.Errorf("%w. %s Fetch, and build on what they left", err, push.Loss)
	}
	return err
}
