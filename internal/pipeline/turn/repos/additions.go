package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/workspace"
	"parley/internal/workspace/sandbox"
)

// Additions records the repositories that one turn adds to its thread. Each record names the turn, so none shows while
// the turn is held, and none counts once the turn is private or undone.
type Additions struct {
	spec      turnspec.Spec
	guard     *turnspec.Guard
	claim     *store.Claim
	workspace workspace.Workspace

	// mu lets one repository be added at a time, and guards list.
	mu   sync.Mutex
	list repolist.List
}

// NewAdditions returns the additions of one turn.
func NewAdditions(spec turnspec.Spec, guard *turnspec.Guard, claim *store.Claim, w workspace.Workspace) *Additions {
	return &Additions{spec: spec, guard: guard, claim: claim, workspace: w, list: spec.Added}
}

// Announce stores the spec's new repositories with their folders, so that a turn which is interrupted before its
// checkout leaves them to the next. It returns what the thread is to be told of those that the turn does not get.
func (a *Additions) Announce(ctx context.Context) (notices []string, _ error) {
	if a.spec.TooManyRepos {
		notices = append(notices, fmt.Sprintf("A repository was not added, since %s.", repolist.ErrFull))
	}
	if a.spec.RepoAwaitsRestart {
		notices = append(notices, "A repository that was asked for is not checked out, since this thread runs on an "+
			"earlier configuration. Send !restart.")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return notices, a.record(ctx, a.spec.NewRepos()...)
}

// Settle follows the checkouts at the turn's start. A new repository that is not in the working tree by then drops out
// of the thread, so that a mistyped name is tried once. Settle returns what the thread is to be told of that.
func (a *Additions) Settle(ctx context.Context) (notices []string, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	advice := "If its name and its branch are right, add it again with !repo."
	if len(a.spec.Agent.RepoPatterns) > 0 && a.treeIsRepo(ctx) {
		a.findTreesRepo(ctx)
		advice = "The cause is that " + errTreeIsRepo.Error() + "."
	}
	changes := a.spec.NewRepos()
	for i, added := range changes {
		changes[i].State = store.RepoCheckedOut
		if !a.holds(ctx, added.Dir, added.URL) {
			changes[i].State = store.RepoFailed
			notices = append(notices, fmt.Sprintf("%s is taken off this thread's repositories. %s", added.URL, advice))
			a.guard.Drop(added.URL)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return notices, a.record(ctx, changes...)
}

var errTreeIsRepo = errors.New("this thread's working tree is itself a repository, so it has no room for another; " +
	"start a new thread")

func (a *Additions) treeIsRepo(ctx context.Context) bool {
	_, err := a.workspace.Worker().Box.ReadFile(ctx, sandbox.Work, ".git/HEAD", 1)
	return err == nil
}

// findTreesRepo serves a thread that began before its agent had a pattern, when one repository was the whole tree.
func (a *Additions) findTreesRepo(ctx context.Context) {
	for _, repo := range a.guard.Repos() {
		if a.holds(ctx, ".", repo.URL) {
			a.guard.SetDir(repo.URL, ".")
			return
		}
	}
}

func (a *Additions) record(ctx context.Context, changes ...store.AddedRepo) error {
	if len(changes) == 0 {
		return nil
	}
	err := a.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		for _, change := range changes {
			if err := tx.ChangeRepo(ctx, tx.ID, a.spec.ID, change); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("store the thread's repositories: %w", err)
	}
	for _, change := range changes {
		a.list = a.list.With(change)
	}
	return nil
}

// CheckOut puts a repository in the working tree while the agent runs. report is for the agent, and so is an error.
type CheckOut func(ctx context.Context, repo git.Repo) (report string, err error)

// Add checks out the repository that a name means, and adds it to the thread. What it returns is for the agent.
func (a *Additions) Add(ctx context.Context, name, branch string, checkOut CheckOut) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := repolist.CheckBranch(branch); err != nil {
		return "", err
	}
	repo, err := a.Find(ctx, name)
	if err != nil {
		return "", err
	}
	if had, has := a.guard.Has(repo.URL); has {
		return a.ensure(ctx, had, checkOut)
	}
	if a.treeIsRepo(ctx) {
		return "", errTreeIsRepo
	}
	if len(a.list.Current(a.spec.Agent.RepoPatterns)) >= repolist.Max {
		return "", repolist.ErrFull
	}
	repo.Branch = cmp.Or(branch, repo.Branch)
	if repo.Dir, err = a.chooseFolder(ctx, repo.URL); err != nil {
		return "", err
	}
	a.guard.Add(repo)
	said, err := a.ensure(ctx, repo, checkOut)
	if err != nil {
		a.guard.Drop(repo.URL)
		return "", err
	}
	// The folder is there, even if the turn has just ended.
	added := store.AddedRepo{URL: repo.URL, Branch: branch, Dir: repo.Dir, State: store.RepoCheckedOut}
	if a.record(context.WithoutCancel(ctx), added) != nil {
		return "", errors.New("it is checked out, but Parley could not store that the thread has it")
	}
	return said, nil
}

// Find gives the repository that a name means, if the thread may use it.
func (a *Additions) Find(ctx context.Context, name string) (git.Repo, error) {
	var has []string
	for _, repo := range a.guard.Repos() {
		has = append(has, repo.URL)
	}
	url, err := repolist.Find(a.spec.Agent.RepoPatterns, has, name)
	var repo git.Repo
	if err == nil {
		repo, err = a.guard.Repo(ctx, url)
	}
	if err != nil && a.spec.Audience.Thread() == audience.World {
		// The agent may repeat the cause, which can name the patterns or tell what they match.
		return repo, errors.New("people from outside can read this thread, so it can have only those of this agent's " +
			"repositories that are known to be public; give the OWNER/NAME or the address of one")
	}
	return repo, err
}

// ensure checks a repository out, unless its folder has it.
func (a *Additions) ensure(ctx context.Context, repo git.Repo, checkOut CheckOut) (string, error) {
	if !a.isFree(ctx, repo.Dir) && a.holds(ctx, repo.Dir, repo.URL) {
		return fmt.Sprintf("%s is in the folder %s already, and is left as it is.", repo.URL, repo.Dir), nil
	}
	report, err := checkOut(ctx, repo)
	if err != nil {
		return "", fmt.Errorf("%s: %w", repo.URL, err)
	}
	said := fmt.Sprintf("%s is in the folder %s, on the branch %s.\n", repo.URL, repo.Dir, a.spec.Branch(repo))
	return strings.TrimSpace(said + report), nil
}

// maxTries bounds the search for a folder, in a working tree where the agent may have made anything.
const maxTries = 10

// chooseFolder gives a folder that is free, or that has the repository from earlier or from the agent's own clone.
func (a *Additions) chooseFolder(ctx context.Context, url string) (string, error) {
	taken := a.list.Folders()
	for _, repo := range a.guard.Repos() {
		taken = append(taken, repo.Dir)
	}
	earlier, _ := a.list.Get(url)
	dir := cmp.Or(earlier.Dir, repolist.Folder(url, taken))
	for range maxTries {
		if a.isFree(ctx, dir) || a.holds(ctx, dir, url) {
			return dir, nil
		}
		taken = append(taken, dir)
		dir = repolist.Folder(url, taken)
	}
	return "", errors.New("the working tree has no free folder for it")
}

func (a *Additions) isFree(ctx context.Context, dir string) bool {
	_, err := a.workspace.Worker().Shell(ctx, "-c", `[ ! -e "./$1" ] && [ ! -L "./$1" ]`, "free", dir)
	return err == nil
}

const holdsScript = `origin=$(git config --file "./$1/.git/config" remote.origin.url) || exit
origin=${origin%/} url=${2%/}
origin=${origin%.git} url=${url%.git}
[ "${origin,,}" = "${url,,}" ]`

// holds reports whether a folder of the working tree is a clone of a repository.
func (a *Additions) holds(ctx context.Context, dir, url string) bool {
	_, err := a.workspace.Worker().Shell(ctx, "-c", holdsScript, "holds", dir, url)
	return err == nil
}
