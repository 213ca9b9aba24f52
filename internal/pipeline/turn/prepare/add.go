package prepare

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"parley/internal/domain/event"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
	"parley/internal/store"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/sandbox"
)

const (
	// arriving is where a repository is cloned to in a tree that is in use, so that a clone which is cut short is
	// never taken for a checkout.
	arriving = ".parley-arriving"
	// setupMark is in a checkout whose setup has not run to its end.
	setupMark = ".git/parley-setup-due"

	clearScript = `rm -rf -- "$1"`
	// placeScript overwrites nothing, and puts no checkout inside another.
	placeScript = `exec 2>&1; shopt -s dotglob
[ ! -e .git ] || { echo "The working tree is another repository's."; rm -rf -- "$1"; exit 1; }
for entry in "$1"/*; do
	to=$2/${entry##*/}
	[ ! -e "$to" ] && [ ! -L "$to" ] || { echo "$to is in the way."; rm -rf -- "$1"; exit 1; }
done
: > "$1/$3" && mkdir -p -- "$2" && mv -- "$1"/* "$2" && rmdir -- "$1"`
)

// Complete checks out what a tree that is in use lacks of its plan. The worker must have a grant for git.
func (p *Preparer) Complete(ctx context.Context, plan environment.Plan) error {
	var added []environment.Checkout
	for _, c := range plan.Checkouts {
		due, err := p.completeOne(ctx, c)
		if err != nil {
			return err
		}
		if due {
			added = append(added, c)
		}
	}
	return p.setUpAdded(ctx, p.seen, plan, added)
}

// completeOne reports whether the repository's setup is due.
func (p *Preparer) completeOne(ctx context.Context, c environment.Checkout) (setupDue bool, _ error) {
	why := p.absenceOf(ctx, c.Repo)
	isNew := slices.ContainsFunc(p.Spec.NewRepos(), func(added store.AddedRepo) bool { return c.Repo.Is(added.URL) })
	switch {
	case isNew || why == unfetched:
		return p.addIfMissing(ctx, p.seen, c)
	case why == blocked && !p.has(ctx, c.Repo, ".git/HEAD"):
		return false, p.markMissing(ctx, c.Repo, blocked)
	case c.Err != nil:
		p.cannotReadRecipe(ctx, c.Repo, c.Err)
	}
	return p.has(ctx, c.Repo, setupMark), nil
}

// Describe tells of what is wrong with the repositories' own files, where it has not been told yet.
func (p *Preparer) Describe(ctx context.Context, plan environment.Plan) {
	for _, c := range plan.Checkouts {
		p.describeRecipe(ctx, c)
	}
}

// Add checks out a repository for a tool, and sets it up. The report is for the agent.
func (p *Preparer) Add(ctx context.Context, repo git.Repo) (report string, _ error) {
	use := p.use()
	use.Agent.Repos = []git.Repo{repo}
	plan := p.Environments.Plan(ctx, use, environment.Survey{WithToken: p.Repos().WithToken})
	c := plan.Checkouts[0]
	due, err := p.addIfMissing(ctx, p.unseen, c)
	if err != nil {
		return "", err
	}
	if !p.has(ctx, repo, ".git/HEAD") {
		return "", errors.New(strings.TrimSpace("it could not be checked out. " + p.troublesAsText()))
	}
	if !due {
		return "", nil
	}
	// Its setup may need its variables. The agent's own program does not see them until it starts again.
	p.Workspace.Worker().SetVariables(plan.Recipe.Env, plan.Agent.Secrets)
	if err := p.setUpAdded(ctx, p.unseen, plan, plan.Checkouts); err != nil {
		return "", err
	}
	if c.Found.Image != "" || len(c.Found.Packages) > 0 || len(c.Found.Env) > 0 || len(c.Found.Services) > 0 {
		p.tellAgent("The repository's own image, packages, variables and services apply from the next turn.", "")
	}
	return p.troublesAsText(), nil
}

func (p *Preparer) troublesAsText() string {
	var text strings.Builder
	for _, trouble := range p.Troubles() {
		fmt.Fprintf(&text, "%s\n%s\n", trouble.Output, trouble.Note)
	}
	return strings.TrimSpace(text.String())
}

func (p *Preparer) has(ctx context.Context, repo git.Repo, file string) bool {
	_, err := p.Workspace.Worker().Box.ReadFile(ctx, sandbox.Work, path.Join(repo.Dir, file), 1)
	return err == nil
}

// addIfMissing reports whether the repository's setup is due.
func (p *Preparer) addIfMissing(ctx context.Context, run runner, c environment.Checkout) (setupDue bool, _ error) {
	if !p.has(ctx, c.Repo, ".git/HEAD") {
		why, err := p.checkOutLate(ctx, run, c)
		if err != nil {
			return false, err
		}
		if why != notMissing {
			return false, p.markMissing(ctx, c.Repo, why)
		}
	}
	return p.has(ctx, c.Repo, setupMark), p.markPresent(ctx, c.Repo)
}

func (p *Preparer) checkOutLate(ctx context.Context, run runner, c environment.Checkout) (absence, error) {
	if c.Err != nil {
		p.cannotFetch(ctx, c.Repo, c.Err)
		return unfetched, ctx.Err()
	}
	p.describeRecipe(ctx, c)
	shown := event.ToolStarted{Name: "checkout", Detail: c.Repo.Dir}
	if _, err := p.unseen(ctx, shown, []string{"-c", clearScript, "clear", arriving}); err != nil {
		return unfetched, err
	}
	aside := c.Repo
	aside.Dir = arriving
	done, err := run(ctx, shown, aside.Checkout(p.Spec.Branch(c.Repo), p.Spec.Message().Work.Commit))
	if err != nil {
		return unfetched, err
	}
	if done.failure != nil {
		p.cannotCheckOut(ctx, c.Repo, done)
		return unfetched, nil
	}
	p.noteGaps(done.output)
	done, err = p.unseen(ctx, shown, []string{"-c", placeScript, "place", arriving, c.Repo.Dir, setupMark})
	if err == nil && done.failure != nil {
		p.cannotCheckOut(ctx, c.Repo, done)
		return blocked, nil
	}
	return notMissing, err
}

// setUpAdded runs the repositories' own scripts, and the owner's if it was written for one of them.
func (p *Preparer) setUpAdded(
	ctx context.Context, run runner, plan environment.Plan, added []environment.Checkout,
) error {
	var scripts []recipe.Script
	for _, c := range added {
		scripts = append(scripts, c.Found.Setup...)
	}
	if slices.ContainsFunc(added, func(c environment.Checkout) bool { return !c.ByPattern }) {
		scripts = append(scripts, plan.Agent.Recipe.Setup...)
	}
	failures, err := p.setUp(ctx, run, scripts)
	if err != nil {
		return err
	}
	p.setupFailed(ctx, failures)
	for _, c := range added {
		mark := path.Join(c.Repo.Dir, setupMark)
		if _, err := p.unseen(ctx, event.ToolStarted{}, []string{"-c", clearScript, "clear", mark}); err != nil {
			return err
		}
	}
	return nil
}
