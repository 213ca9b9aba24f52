package github

import (
	"cmp"
	"context"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// PullRequest implements surface.ForgeReader.
func (a *App) PullRequest(ctx context.Context, pull forge.Item) (forge.PullRequest, error) {
	r, err := a.clientAt(ctx, pull.Repository, toTalk)
	if err != nil {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	found, _, err := r.PullRequests.Get(ctx, r.owner, r.name, int(pull.Number))
	if err != nil {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	present := a.pullRequestOf(pull.Repository, found)
	if present.State != forge.Open {
		return present, nil
	}
	// A pull request names its base's commit as that was when the head last moved.
	tip, _, err := r.Git.GetRef(ctx, r.owner, r.name, "heads/"+present.Base)
	if err != nil && !isGone(err) {
		return forge.PullRequest{}, surface.RefuseGone(err)
	}
	present.BaseCommit = cmp.Or(tip.GetObject().GetSHA(), present.BaseCommit)
	return present, nil
}

func (a *App) pullRequestOf(asked string, p *gh.PullRequest) forge.PullRequest {
	base, head := p.GetBase(), p.GetHead()
	home := base.GetRepo()
	pull := forge.PullRequest{
		Issue: forge.Issue{
			Item:      a.itemIn(asked, home.GetFullName(), p.GetNumber()),
			Link:      p.GetHTMLURL(),
			Title:     p.GetTitle(),
			Body:      body.Shown(p.GetBody()),
			Author:    person(p.User),
			State:     stateOf(p.GetState(), p.GetMerged() || p.MergedAt != nil),
			IsPull:    true,
			Labels:    labelNames(p.Labels),
			UpdatedAt: p.GetUpdatedAt().Time,
			Address:   addressOf(home.GetID(), via{Repo: home.GetFullName(), Number: int64(p.GetNumber()), Pull: true}),
		},
		Draft:      p.GetDraft(),
		Head:       head.GetRef(),
		Base:       base.GetRef(),
		Commit:     head.GetSHA(),
		BaseCommit: base.GetSHA(),
		Fork:       isFork(p),
	}
	pull.Files = a.filesOf(pull.Address, pullPost(p))
	switch {
	case p.Mergeable == nil:
		pull.Mergeable = forge.Unknown
	case *p.Mergeable:
		pull.Mergeable = forge.Clean
	default:
		pull.Mergeable = forge.Conflicts
	}
	return pull
}

// isFork reports whether a pull request's head is in another repository, or in one that has been deleted.
func isFork(p *gh.PullRequest) bool {
	from := p.GetHead().GetRepo().GetID()
	return from == 0 || from != p.GetBase().GetRepo().GetID()
}

// Files implements surface.ForgeReader.
func (a *App) Files(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.File], error) {
	r, err := a.clientAt(ctx, pull.Repository, toTalk)
	if err != nil {
		return forge.Page[forge.File]{}, surface.RefuseGone(err)
	}
	files, resp, err := r.PullRequests.ListFiles(ctx, r.owner, r.name, int(pull.Number), new(onPage(page)))
	if err != nil {
		return forge.Page[forge.File]{}, surface.RefuseGone(err)
	}
	return pageOf(files, resp, func(f *gh.CommitFile) forge.File {
		return forge.File{
			Path: f.GetFilename(), OldPath: f.GetPreviousFilename(), Status: f.GetStatus(),
			Added: f.GetAdditions(), Removed: f.GetDeletions(), Patch: f.GetPatch(),
		}
	}), nil
}
