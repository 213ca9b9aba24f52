package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/turnspec"
	"parley/internal/surface"
)

// mayHaveRepoOnForge counts the patterns too, since an agent reads its tools before any repository is added.
func mayHaveRepoOnForge(spec turnspec.Spec, guard *turnspec.Guard) bool {
	onForge := func(pattern git.Repo) bool {
		_, ok := guard.Forge(strings.ReplaceAll(pattern.URL, "*", "x"))
		return ok
	}
	return len(reposOnForges(guard)) > 0 || slices.ContainsFunc(spec.Agent.RepoPatterns, onForge)
}

// reposOnForges lists the addresses of the turn's repositories on whose hosts the agent has an app.
func reposOnForges(guard *turnspec.Guard) (urls []string) {
	for _, repo := range guard.Repos() {
		if _, ok := guard.Forge(repo.URL); ok {
			urls = append(urls, repo.URL)
		}
	}
	return urls
}

// repository is one that the thread may use, with the agent's app on its forge.
type repository struct {
	url  string
	host surface.ForgeApp
}

// findRepository is the only way by which a tool gets a forge. An empty name means the repository that the thread is
// about, or its only one.
func (e Env) findRepository(ctx context.Context, name string) (repository, error) {
	find := e.namedRepo
	if name == "" {
		find = e.usualRepo
	}
	repo, err := find(ctx, name)
	if err != nil {
		return repository{}, err
	}
	return e.onForge(repo)
}

// onForge takes a repository that the guard has allowed.
func (e Env) onForge(repo git.Repo) (repository, error) {
	host, ok := e.Guard.ForgeApp(repo.URL)
	if !ok {
		return repository{}, errors.New("this agent has no app on that repository's host")
	}
	return repository{url: repo.URL, host: host}, nil
}

func (e Env) usualRepo(ctx context.Context, _ string) (git.Repo, error) {
	if subject, has := e.Guard.Has(e.Spec.Message().Work.URL); has {
		return e.Guard.Repo(ctx, subject.URL)
	}
	urls := reposOnForges(e.Guard)
	if len(urls) != 1 {
		return git.Repo{}, errors.New("say which repository, as OWNER/NAME, or for an item as OWNER/NAME#NUMBER")
	}
	return e.Guard.Repo(ctx, urls[0])
}

func (e Env) namedRepo(ctx context.Context, name string) (git.Repo, error) {
	// The host of a repository that the turn does not have learns a name that the agent chose.
	url, err := repolist.Find(e.Spec.Agent.RepoPatterns, reposOnForges(e.Guard), name)
	if _, has := e.Guard.Has(url); err == nil && !has {
		if err := e.Approvals.ClearHost(ctx, repolist.Host(url)); err != nil {
			return git.Repo{}, err
		}
	}
	return e.Additions.Find(ctx, name)
}

// ownsBranch reports whether a branch is one of the conversation's own.
func (e Env) ownsBranch(branch string) bool {
	return branch == e.Spec.OwnBranch() || strings.HasPrefix(branch, e.Spec.OwnBranch()+"-")
}

// notRead words a read's failure for the agent.
func (e Env) notRead(err error) error {
	return e.explainForge(err, "it could not be read", "the forge did not answer, so it could not be read")
}

// notDone words a write's failure for the agent. done is what was to happen, such as "merged".
func (e Env) notDone(done string, err error) error {
	return e.explainForge(err, "it was not "+done, "the forge did not answer, so it may or may not have been "+done)
}

// explainForge passes on only what the forge has said. The cause of an outage may name hosts, and goes to the log.
func (e Env) explainForge(err error, refused, unanswered string) error {
	failure := surface.Classify(err)
	switch failure.Fault {
	case surface.Refused, surface.Gone:
		return fmt.Errorf("%s: %s", refused, chat.Clip(chat.Visible(err.Error()), 600))
	case surface.Throttled:
		wait := max(failure.RetryAfter.Round(time.Second), time.Second)
		return fmt.Errorf("%s, since the forge limits calls. Try again in %s", refused, wait)
	case surface.Unauthorized:
		return e.Approvals.Conceal(refused+", since the forge does not accept the app's credentials", err)
	case surface.Outage:
	}
	return e.Approvals.Conceal(unanswered, err)
}
