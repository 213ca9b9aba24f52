package environment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"parley/internal/gateway/git"
	"parley/internal/lib/async"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worker"
)

// treeFor is how long a tree lasts whose branches stand still. Setup may fetch what no lock file pins.
const treeFor = 24 * time.Hour

// treeBuild is a build of a tree.
type treeBuild struct {
	*build
	plan   Plan
	root   Root
	access *access
}

func (b *build) buildTree(ctx context.Context, tree treeSubject) error {
	use := tree.use(b.agent)
	t := &treeBuild{build: b, access: &access{Manager: b.Manager, use: use}}
	defer t.access.revoke(ctx)
	t.plan = b.Plan(ctx, use, Survey{WithToken: t.access.withToken})
	b.tried = b.treeSettings(t.plan)
	for _, c := range t.plan.Checkouts {
		if c.Err != nil {
			return fmt.Errorf("fetch %s: %w", c.Repo.URL, c.Err)
		}
		if c.Found.Problem != "" {
			b.log.say("%s: %s", c.Repo.URL, c.Found.Problem)
		}
	}
	var err error
	t.root, err = b.Root(ctx, t.plan, func() func(string) { return func(string) {} })
	if err != nil {
		return err
	}
	if t.root.Failure != "" {
		return fmt.Errorf("build its root: %s", t.root.Failure)
	}
	if !b.job.Wanted && !t.isDue() {
		return errNotDue
	}
	if err := b.begin(ctx); err != nil {
		return err
	}
	err = t.makeBase(ctx, true)
	if reason, unshareable := errors.AsType[unshareable](err); unshareable {
		b.log.say("%s. So the base has only the checkout, and each thread runs setup for itself.", reason)
		return t.makeBase(ctx, false)
	}
	return err
}

func (t *treeBuild) isDue() bool {
	r := t.row
	moved := slices.ContainsFunc(t.plan.Checkouts, func(c Checkout) bool {
		return c.Tip.Commit != r.content.Tips[c.Repo.URL].Commit
	})
	switch {
	case r.Failure != "":
		return t.job.Retry || r.Tried != t.tried || r.hasRested()
	case r.Base == "" || r.content.Settings != t.tried || r.content.TipOnly:
		return true
	default:
		old := time.Since(r.BuiltAt.Time) > treeFor && r.UsedAt.After(r.BuiltAt.Time)
		return r.hasRested() && (moved || old || r.content.RootBase != string(t.root.Base))
	}
}

func (t *treeBuild) makeBase(ctx context.Context, withSetup bool) error {
	draft, err := t.Bases.Draft(ctx)
	if err != nil {
		return err
	}
	defer draft.Discard()
	has := content{
		Settings: t.tried, Tips: map[string]git.Tip{}, Root: t.root.environment, RootBase: string(t.root.Base),
	}
	setupBegan, err := t.fill(ctx, draft.Dir, &has, withSetup)
	if err != nil {
		return err
	}
	if withSetup {
		if err := findUnshareable(ctx, draft.Dir, setupBegan, t.telltales(draft.Dir)); err != nil {
			return err
		}
		has.Setup = t.plan.setupDigest()
	}
	if err := moveHistory(draft.Dir, t.plan.Agent.Repos); err != nil {
		return fmt.Errorf("set the repositories' history aside: %w", err)
	}
	has.Others = t.access.others
	if err := t.keep(ctx, draft, append([]string{sandbox.History}, sandbox.Lasting...), has); err != nil {
		return err
	}
	if !has.TipOnly {
		return nil
	}
	// Nobody waits for the next build, so it gets the whole history.
	return t.queueAgain(ctx)
}

// fill checks out and sets up in dir, in a sandbox that reaches neither a model nor a tool.
func (t *treeBuild) fill(
	ctx context.Context, dir string, has *content, withSetup bool,
) (setupBegan time.Time, _ error) {
	w, err := t.Launcher.Open(ctx, worker.Spec{
		Dir: dir, Agent: t.plan.Agent, Agents: t.Agents, Root: t.root.Root, Env: t.plan.Recipe.Env,
	})
	if err != nil {
		return time.Time{}, err
	}
	defer w.Close()
	w.Grant(t.grant())
	for _, c := range t.plan.Checkouts {
		if err := t.checkOut(ctx, w, c, has); err != nil {
			return time.Time{}, err
		}
	}
	setupBegan = time.Now()
	if withSetup {
		if err := t.setUp(ctx, w); err != nil {
			return time.Time{}, err
		}
	}
	for _, c := range t.plan.Checkouts {
		if _, err := t.step(ctx, w, "index "+c.Repo.URL, c.Repo.Settle()); err != nil {
			return time.Time{}, err
		}
	}
	return setupBegan, nil
}

func (t *treeBuild) checkOut(ctx context.Context, w *worker.Worker, c Checkout, has *content) error {
	args := c.Repo.WholeCheckout(git.BaseBranch, "")
	// Threads wait for this build, or may come to.
	if t.job.Wanted || t.row.content.Settings != t.tried {
		args = c.Repo.Checkout(git.BaseBranch, "")
	}
	gaps, err := t.step(ctx, w, "check out "+c.Repo.URL, args)
	if err != nil {
		return err
	}
	has.HasGaps = has.HasGaps || gaps != ""
	commit, err := c.Repo.CheckedOut(ctx, w.Shell)
	if err != nil {
		return err
	}
	tip := c.Tip
	if commit != tip.Commit {
		// The branch has moved since the plan was made.
		tip = git.Tip{Branch: tip.Branch, Commit: commit}
	}
	has.Tips[c.Repo.URL] = tip
	has.TipOnly = has.TipOnly || c.Repo.IsTipOnly(ctx, w.Shell)
	return nil
}

func (t *treeBuild) setUp(ctx context.Context, w *worker.Worker) error {
	for _, script := range t.plan.Setup() {
		if _, err := t.step(ctx, w, SetupName(script), SetupArgs(script)); err != nil {
			return err
		}
	}
	return nil
}

// step logs a shell's output, and returns the end of it.
func (t *treeBuild) step(ctx context.Context, w *worker.Worker, name string, args []string) (string, error) {
	t.log.say("%s", name)
	var output worker.Tail
	err := w.Step(ctx, io.MultiWriter(&t.log, &output), args...)
	if async.IsClosed(w.Disk.Stopped()) {
		err = errors.New("it went over `max_disk`, or filled the server's disk")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return output.String(), nil
}

func (t *treeBuild) grant() worker.Grant {
	return worker.Grant{
		Git: git.Grant{
			Tracker:   git.Tracker{Mirrors: t.Launcher.Mirrors, Store: noHistories{}, Locks: &git.Locks{}},
			Current:   t.access.withToken,
			Refreshed: t.plan.Refreshed(),
			Permit:    func(context.Context, git.Repo, git.Push) error { return errors.New("a build cannot push") },
			Failed:    func(err error) { t.log.say("%v", err) },
		},
		PermitHost: func(context.Context, string) error { return nil },
		Refused:    func(host string) { t.log.say("The sandbox refused %s, which is not in the agent's network.", host) },
	}
}

// noHistories is a git.Store for a build, which pushes nothing and so has nothing to remember.
type noHistories struct{}

func (noHistories) Load(context.Context, string) (*git.History, error) { return nil, nil }
func (noHistories) Save(context.Context, string, *git.History) error   { return nil }
