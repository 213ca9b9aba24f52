package repolist

import (
	"context"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/store"
)

// Asked is the outcome of asking for a repository.
type Asked struct {
	URL string
	// Already is true if the thread had the repository, so that nothing has changed.
	Already bool
}

// Ask adds the repository that a name means to a thread, whose next turn checks it out. The error may be a Refusal.
func Ask(ctx context.Context, tx *store.Tx, a agent.Agent, id chat.ConversationID, name, branch string) (Asked, error) {
	if err := CheckBranch(branch); err != nil {
		return Asked{}, err
	}
	list, err := Load(ctx, tx.Queries, id)
	if err != nil {
		return Asked{}, err
	}
	url, err := Find(a.RepoPatterns, list.URLs(a), name)
	if err != nil {
		return Asked{}, err
	}
	current := list.Current(a.RepoPatterns)
	had, listed := current.Get(url)
	switch {
	case had.State == store.RepoCheckedOut, Among(a.Repos, url):
		return Asked{URL: url, Already: true}, nil
	case !listed && len(current) >= Max:
		return Asked{}, ErrFull
	}
	return Asked{URL: url}, tx.ChangeRepo(ctx, id, "", store.AddedRepo{URL: url, Branch: branch, State: store.RepoAsked})
}

// AskForLinked adds the repositories that a message within a turn links to, as far as the thread has room. The next
// turn checks them out.
func AskForLinked(ctx context.Context, tx store.Owned, a agent.Agent, turn chat.TurnID, text string) error {
	for _, url := range Linked(a.RepoPatterns, text) {
		list, err := Load(ctx, tx.Queries, tx.ID)
		if err != nil {
			return err
		}
		current := list.Current(a.RepoPatterns)
		if _, listed := current.Get(url); listed || Among(a.Repos, url) || len(current) >= Max {
			continue
		}
		if err := tx.ChangeRepo(ctx, tx.ID, turn, store.AddedRepo{URL: url, State: store.RepoAsked}); err != nil {
			return err
		}
	}
	return nil
}

// CheckBranch takes a branch's name, or none. The error is a Refusal.
func CheckBranch(branch string) error {
	if branch != "" && (!git.ValidRef(branch) || branch[0] == '-' || store.Text(branch) != branch) {
		return Refusal(shown(branch) + " is not a branch's name")
	}
	return nil
}

// Among reports whether one of some repositories is the one at an address.
func Among(repos []git.Repo, url string) bool {
	return slices.ContainsFunc(repos, func(r git.Repo) bool { return Same(r.URL, url) })
}
