package gitea

import (
	"context"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/tidwall/gjson"

	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// activity is an entry of a repository's feed. A push's Content is JSON.
type activity struct {
	Kind    string    `json:"op_type"`
	By      *sdk.User `json:"act_user"`
	Ref     string    `json:"ref_name"`
	Content string    `json:"content"`
}

// maxActivities is how far back the feed is read for a push.
const maxActivities = 200

// Trace implements surface.CommitTracer. A status names no branch.
func (a *App) Trace(ctx context.Context, repository, commit, _ string) (forge.Origin, error) {
	self, err := a.self(ctx)
	if err != nil {
		return forge.Origin{}, err
	}
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return forge.Origin{}, surface.RefuseGone(err)
	}
	origin, err := a.pushOf(ctx, self, r, commit)
	if err != nil {
		return forge.Origin{}, surface.RefuseGone(err)
	}
	pulls, err := a.openPulls(ctx, r, func(pull *sdk.PullRequest) bool {
		if isFork(pull) {
			return origin.Branch == "" && pull.Head.Sha == commit
		}
		return pull.Head.Name == origin.Branch
	})
	if len(pulls) > 0 {
		origin.Pull = pulls[0].Index
	}
	return origin, surface.RefuseGone(err)
}

// pushOf finds the push that made a commit a branch's tip: the one to the default branch, or else the first. The feed
// says who pushed, while a commit's author is whatever its maker wrote.
func (a *App) pushOf(ctx context.Context, self body.App, r repo, commit string) (origin forge.Origin, _ error) {
	read := 0
	err := eachPaged(ctx, a, r.path("/activities/feeds?"), func(entry activity) bool {
		read++
		branch, toBranch := strings.CutPrefix(entry.Ref, "refs/heads/")
		if entry.Kind == "commit_repo" && toBranch && gjson.Get(entry.Content, "HeadCommit.Sha1").Str == commit {
			origin = forge.Origin{Branch: branch, By: a.person(self, entry.By)}
		}
		return read < maxActivities && origin.Branch != r.DefaultBranch
	})
	return origin, err
}
