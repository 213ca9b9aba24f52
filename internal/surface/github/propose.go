package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// OpenPullRequest implements surface.ForgeWriter.
func (a *App) OpenPullRequest(
	ctx context.Context, repository string, p forge.NewPullRequest,
) (forge.PullRequest, error) {
	r, err := a.clientAt(ctx, repository, toTalk)
	if err != nil {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	pull, err := r.open(ctx, p)
	if err != nil {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	return a.pullRequestOf(repository, pull), nil
}

func (r repo) open(ctx context.Context, p forge.NewPullRequest) (*gh.PullRequest, error) {
	if p.Base == "" {
		home, _, err := r.Repositories.Get(ctx, r.owner, r.name)
		if err != nil {
			return nil, err
		}
		p.Base = home.GetDefaultBranch()
	}
	pull, _, failure := r.PullRequests.Create(ctx, r.owner, r.name, gh.CreatePullRequest{
		Title: new(surface.Title(p.Title)), Head: p.Head, Base: p.Base, Body: new(surface.Comment(p.Text)), Draft: &p.Draft,
	})
	switch {
	case statusOf(failure) != http.StatusUnprocessableEntity || !surface.Classify(failure).Final():
		return pull, failure
	case isInvalid(failure, "head"):
		return nil, surface.Refusal("its head is not valid; push the branch first")
	case isInvalid(failure, "base"):
		return nil, surface.Refusal("its base is not valid; the repository has no branch " + p.Base)
	}
	pull, err := r.openFrom(ctx, p.Head, p.Base)
	if err != nil || pull != nil {
		return pull, err
	}
	return nil, failure
}

// openFrom finds the open pull request from one of the repository's own branches, or gives nil. base may be empty.
func (r repo) openFrom(ctx context.Context, head, base string) (*gh.PullRequest, error) {
	from := &gh.PullRequestListOptions{State: "open", Head: r.owner + ":" + head, Base: base}
	pulls, _, err := r.PullRequests.List(ctx, r.owner, r.name, from)
	if err != nil {
		return nil, err
	}
	for _, pull := range pulls {
		// GitHub ignores a filter that it cannot read, and an account can own a fork of its own repository.
		if pull.GetHead().GetRef() == head && !isFork(pull) {
			return pull, nil
		}
	}
	return nil, nil
}

// UpdatePullRequest implements surface.ForgeWriter.
func (a *App) UpdatePullRequest(ctx context.Context, pull forge.Item, u forge.Update) error {
	need := toTalk
	if u.Draft != nil {
		need = toManage
	}
	r, err := a.clientAt(ctx, pull.Repository, need)
	if err != nil {
		return surface.RefuseGone(err)
	}
	return surface.RefuseGone(r.update(ctx, int(pull.Number), u))
}

// update opens first and closes last, since only an open pull request can change its base or become a draft.
func (r repo) update(ctx context.Context, number int, u forge.Update) error {
	pull, _, err := r.PullRequests.Get(ctx, r.owner, r.name, number)
	if err != nil {
		return err
	}
	if u.Closed != nil && !*u.Closed && pull.GetState() != "open" {
		if err := r.edit(ctx, number, &gh.PullRequest{State: new("open")}); err != nil {
			return err
		}
	}
	if u.Title != nil || u.Text != nil || u.Base != nil {
		if err := r.edit(ctx, number, editOf(u)); err != nil {
			return err
		}
	}
	if u.Draft != nil && *u.Draft != pull.GetDraft() {
		mutation := readyMutation
		if *u.Draft {
			mutation = draftMutation
		}
		if err := r.mutate(ctx, mutation, pull.GetNodeID()); err != nil {
			return err
		}
	}
	if u.Closed != nil && *u.Closed && pull.GetState() == "open" {
		return r.edit(ctx, number, &gh.PullRequest{State: new("closed")})
	}
	return nil
}

func (r repo) edit(ctx context.Context, number int, change *gh.PullRequest) error {
	_, _, err := r.PullRequests.Edit(ctx, r.owner, r.name, number, change)
	return err
}

func editOf(u forge.Update) *gh.PullRequest {
	change := &gh.PullRequest{}
	if u.Title != nil {
		change.Title = new(surface.Title(*u.Title))
	}
	if u.Text != nil {
		change.Body = new(surface.Comment(*u.Text))
	}
	if u.Base != nil {
		change.Base = &gh.PullRequestBranch{Ref: u.Base}
	}
	return change
}

// Merge implements surface.ForgeWriter.
func (a *App) Merge(ctx context.Context, pull forge.Item, m forge.Merge) error {
	if m.Commit == "" {
		// GitHub would merge whatever the head is by then.
		return surface.Refusal("a merge must name the commit")
	}
	r, err := a.clientAt(ctx, pull.Repository, toManage)
	if err != nil {
		return surface.RefuseGone(err)
	}
	how := &gh.PullRequestOptions{SHA: m.Commit, MergeMethod: m.Method}
	_, _, err = r.PullRequests.Merge(ctx, r.owner, r.name, int(pull.Number), "", how)
	return surface.RefuseGone(err)
}
