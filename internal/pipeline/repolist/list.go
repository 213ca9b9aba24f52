// Package repolist keeps the list of repositories that were added to a thread, and works out which repository a name
// or a link means. It makes no network call, so it cannot tell whether a repository exists or is public: a turn does.
package repolist

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/store"
)

// Max is how many repositories can be added to one thread.
const Max = 20

// Refusal says why a repository is not added. Its text is for whoever asked, and may name the agent's patterns.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrFull means that a thread has Max added repositories.
var ErrFull = Refusal(fmt.Sprintf("a thread can have %d added repositories; take one off with !repo remove", Max))

// List has each repository that was ever added to a thread, in the order in which they came.
type List []store.AddedRepo

// Load reads a thread's list. It lacks what a held, a private or an undone turn did.
func Load(ctx context.Context, q *store.Queries, id chat.ConversationID) (List, error) {
	changes, err := q.RepoChanges(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read the thread's repositories: %w", err)
	}
	var list List
	for _, c := range changes {
		list = list.With(store.AddedRepo(c))
	}
	return list, nil
}

// With gives the list after a change. A repository keeps its folder, unless its checkout has failed.
func (l List) With(change store.AddedRepo) List {
	l = slices.Clone(l)
	i := l.index(change.URL)
	if i < 0 {
		i = len(l)
		l = append(l, change)
	}
	change.Dir = cmp.Or(change.Dir, l[i].Dir)
	if change.State == store.RepoFailed {
		change.Dir = ""
	}
	l[i] = change
	return l
}

func (l List) index(url string) int {
	return slices.IndexFunc(l, func(r store.AddedRepo) bool { return Same(r.URL, url) })
}

// Get finds a repository, in any state.
func (l List) Get(url string) (store.AddedRepo, bool) {
	i := l.index(url)
	if i < 0 {
		return store.AddedRepo{}, false
	}
	return l[i], true
}

// Current leaves out the repositories that have failed or were removed, and those that no pattern matches any more.
func (l List) Current(patterns []git.Repo) (current List) {
	for _, r := range l {
		_, matches := Match(patterns, r.URL)
		if matches && (r.State == store.RepoAsked || r.State == store.RepoCheckedOut) {
			current = append(current, r)
		}
	}
	return current
}

// Folders lists the folders that the repositories have, or have left behind.
func (l List) Folders() (dirs []string) {
	for _, r := range l {
		if r.Dir != "" {
			dirs = append(dirs, r.Dir)
		}
	}
	return dirs
}

// URLs lists the addresses of the repositories that an agent has in a thread with this list.
func (l List) URLs(a agent.Agent) (urls []string) {
	for _, r := range a.Repos {
		urls = append(urls, r.URL)
	}
	for _, r := range l.Current(a.RepoPatterns) {
		urls = append(urls, r.URL)
	}
	return urls
}
