package repos

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/gateway/git"
)

// authorsFor is how long a forge's word on a name and an address is kept.
const authorsFor = time.Hour

// authorKey has no person for the app itself.
type authorKey struct {
	url string
	who chat.PersonID
}

// authors says whose a commit in a repository is. With an error, it still gives what it has found.
func (r *Repos) authors(ctx context.Context, url string) (git.Authors, error) {
	if _, has := r.Guard.Has(url); !has && r.Spec.Audience.Held() {
		// The forge would learn a name that the agent chose.
		return git.Authors{}, nil
	}
	repo, err := r.Guard.Repo(ctx, url)
	if err != nil {
		return git.Authors{}, nil // the thread cannot push there either
	}
	found := git.Authors{Committer: repo.Author}
	host, onForge := r.Guard.Forge(repo.URL)
	if !onForge {
		return found, nil
	}
	var appErr error
	if repo.Author == (forge.Author{}) {
		found.Committer, appErr = r.Access.authors.Get(authorKey{url: repo.URL}, authorsFor, func() (forge.Author, error) {
			return host.Committer(ctx, repo.URL)
		})
	}
	who, personErr := r.Guard.SpeakerOn(ctx, repo.URL)
	if who != "" {
		found.CoAuthor, personErr = r.Access.authors.Get(authorKey{repo.URL, who}, authorsFor, func() (forge.Author, error) {
			return host.CoAuthor(ctx, repo.URL, who)
		})
	}
	return found, errors.Join(appErr, personErr)
}
