package environment

import (
	"context"
	"time"

	"parley/internal/workspace/image"
)

// packagesFor is how long a root with packages lasts, after which it is built again to get their updates.
const packagesFor = 7 * 24 * time.Hour

func (b *build) buildRoot(ctx context.Context, root rootSubject) error {
	request := image.Request{
		Image: root.Image, Packages: root.Packages, FromRepository: root.FromRepository,
		NeedsGit: root.FromRepository || len(b.agent.Repos) > 0 || len(b.agent.RepoPatterns) > 0,
		Network:  b.agent.Network, Log: &b.log,
	}
	if !b.job.Wanted && !b.isRootDue(ctx, request) {
		return errNotDue
	}
	if err := b.begin(ctx); err != nil {
		return err
	}
	draft, err := b.Bases.Draft(ctx)
	if err != nil {
		return err
	}
	defer draft.Discard()
	request.Dir = draft.Dir
	built, err := b.Images.Build(ctx, request)
	if err != nil {
		return err
	}
	has := content{Empty: built.Empty, Digest: built.Digest, OverHost: built.OverHost, Env: built.Env, Image: built.Image}
	return b.keep(ctx, draft, []string{"root"}, has)
}

func (b *build) isRootDue(ctx context.Context, request image.Request) bool {
	r := b.row
	switch {
	case r.Failure != "":
		return b.job.Retry || r.hasRested()
	case r.Base == "":
		return true
	case len(request.Packages) > 0 && time.Since(r.BuiltAt.Time) > packagesFor:
		return true
	case request.Image != "" && !r.hasRested():
		return false
	}
	// A registry that is down is no reason to give up on a good root.
	now, err := b.Images.Digest(ctx, request)
	return err == nil && now != r.content.Digest
}
