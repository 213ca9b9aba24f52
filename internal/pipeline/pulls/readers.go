package pulls

import (
	"context"

	"parley/internal/surface"
)

// Readers says who can read a conversation's thread.
type Readers struct {
	// On is the thread's surface. If that is a forge, Repository is the one that the thread is in.
	On         surface.Surface
	Repository string
	// WholeTeam is true if everyone in the owner's organisation can read it, and nobody else.
	WholeTeam bool
}

// Include reports whether the thread is known to be open to all who can read a repository's pull requests.
func (r Readers) Include(ctx context.Context, host surface.Forge, repository string) (bool, error) {
	if r.share(repository) {
		return true, nil
	}
	if own, onForge := r.On.(surface.Forge); onForge {
		if public, err := own.IsPublic(ctx, r.Repository); public || err != nil {
			return err == nil, err
		}
	}
	if !r.WholeTeam {
		return false, nil
	}
	outsiders, err := host.HasOutsiders(ctx, repository)
	return err == nil && !outsiders, err
}

// share reports whether the thread is in a repository, and so has the same readers.
func (r Readers) share(repository string) bool {
	_, onForge := r.On.(surface.Forge)
	return onForge && sameRepository(r.Repository, repository)
}
