package github

import (
	"context"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// maxTraced is how many of a repository's last pushes, and of its open pull requests, are searched for a commit.
const maxTraced = 500

var _ surface.CommitTracer = (*App)(nil)

// checkRunEnded tells the triggers of a check run that has failed, unless it is the app's own.
func (d arrival) checkRunEnded(ctx context.Context, run *gh.CheckRun) error {
	if d.Action != "completed" || runState(run) != forge.Failed || run.GetApp().GetSlug() == d.slug {
		return nil
	}
	return d.checkFailed(ctx, run.GetName(), run.GetHeadSHA(), run.GetCheckSuite().GetHeadBranch())
}

// statusSet is checkRunEnded for a commit's status.
func (d arrival) statusSet(ctx context.Context, e *gh.StatusEvent) error {
	if statusState(e.GetState()) != forge.Failed {
		return nil
	}
	// A status belongs to no branch. If its commit has reached the default one, that is where it matters most.
	return d.checkFailed(ctx, e.GetContext(), e.GetSHA(), e.GetRepo().GetDefaultBranch())
}

func (d arrival) checkFailed(ctx context.Context, name, commit, branch string) error {
	m := d.inRepository()
	m.Sender = chat.Person{}
	m.Work.Commit = commit
	return d.sink.Happened(ctx, chat.Occurrence{
		Kind: chat.FailedCheck, Key: d.key, Repository: d.Repository.FullName, Check: name, Branch: branch, Post: m,
	})
}

// Trace implements surface.CommitTracer. It goes by the repository's own record of pushes, which has none of a fork's,
// and which names who pushed whatever the commit says of its author.
func (a *App) Trace(ctx context.Context, repository, commit, branch string) (forge.Origin, error) {
	r, err := a.clientAt(ctx, repository, toTalk)
	if err != nil {
		return forge.Origin{}, surface.RefuseGone(err)
	}
	origin, err := r.pushOf(ctx, commit, branch)
	if err != nil {
		return forge.Origin{}, surface.RefuseGone(err)
	}
	var pull *gh.PullRequest
	if origin.Branch != "" {
		pull, err = r.openFrom(ctx, origin.Branch, "")
	} else {
		pull, err = r.forkAt(ctx, commit)
	}
	origin.Pull = int64(pull.GetNumber())
	return origin, surface.RefuseGone(err)
}

// forkAt finds the open pull request from a fork whose head is a commit, or nil.
func (r repo) forkAt(ctx context.Context, commit string) (*gh.PullRequest, error) {
	seen := 0
	open := &gh.PullRequestListOptions{State: "open", Sort: "updated", Direction: "desc", ListOptions: onPage(1)}
	for pull, err := range r.PullRequests.ListIter(ctx, r.owner, r.name, open) {
		if err != nil {
			return nil, err
		}
		if isFork(pull) && pull.GetHead().GetSHA() == commit {
			return pull, nil
		}
		seen++
		if seen == maxTraced {
			break
		}
	}
	return nil, nil
}

// pushOf finds the push of a commit to the branch that CI has named, or else its first push.
func (r repo) pushOf(ctx context.Context, commit, named string) (first forge.Origin, _ error) {
	seen := 0
	newestFirst := &gh.ListRepositoryActivityOptions{PerPage: pageSize}
	for push, err := range r.Repositories.ListRepositoryActivitiesIter(ctx, r.owner, r.name, newestFirst) {
		if err != nil {
			return forge.Origin{}, err
		}
		if branch, isBranch := strings.CutPrefix(push.Ref, "refs/heads/"); isBranch && push.After == commit {
			by := push.GetActor()
			first = forge.Origin{Branch: branch, By: person(&gh.User{ID: new(by.GetID()), Login: new(by.GetLogin())})}
			if branch == named {
				break
			}
		}
		seen++
		if seen == maxTraced {
			break
		}
	}
	return first, nil
}
