package environment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"parley/internal/gateway/git"
	"parley/internal/lib/async"
	"parley/internal/workspace/worker"
)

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
	// What setup has changed is told by the times of the files on this machine.
	if err := w.Fetch(ctx); err != nil {
		return time.Time{}, err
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
	w.Box.Stop()
	return setupBegan, w.Fetch(ctx)
}

func (t *treeBuild) checkOut(ctx context.Context, w *worker.Worker, c Checkout, has *content) error {
	args := c.Repo.WholeCheckout(git.BaseBranch, "")
	if t.hurried {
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
	t.tipOnly = has.TipOnly
	return nil
}

func (t *treeBuild) setUp(ctx context.Context, w *worker.Worker) error {
	for _, script := range t.plan.Setup() {
		if _, err := t.step(ctx, w, SetupName(script), SetupArgs(script)); err != nil {
			return setupError{err}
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
