package prepare

import (
	"context"
	"slices"

	"parley/internal/domain/event"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
	"parley/internal/workspace/environment"
)

// Start is how a new working tree gets to what its plan says.
type Start struct {
	environment.Tree
	plan     environment.Plan
	catchUps []git.CatchUp
	// unknown is true if a part of the way cannot be seen until it has been fetched.
	unknown bool
	drift   environment.Drift
}

// CanHaveSpare reports whether an agent can be started ahead for such a tree.
func (s Start) CanHaveSpare() bool {
	if s.Base == "" {
		return len(s.plan.Checkouts) == 0 && len(s.plan.Setup()) == 0
	}
	return s.SetUp && !s.unknown
}

// SuitsSpare reports whether an agent that was started on the base would miss nothing.
func (s Start) SuitsSpare() bool { return s.CanHaveSpare() && s.drift == environment.Drift{} }

// Moves reports whether the files will differ from the base's.
func (s Start) Moves() bool {
	return slices.ContainsFunc(s.catchUps, func(c git.CatchUp) bool { return c.Commit != c.Base.Commit })
}

// Choose finds the base for a new tree, and may wait for it to be built.
func (p *Preparer) Choose(ctx context.Context, plan environment.Plan) (Start, error) {
	tree, err := p.Environments.Tree(ctx, plan, p.waitingFor(ctx, "checkout and setup"))
	start := Start{Tree: tree, plan: plan}
	if err != nil || tree.Base == "" {
		return start, err
	}
	for _, c := range plan.Fetched() {
		catchUp := git.CatchUp{
			Repo: c.Repo, Base: tree.Tips[c.Repo.URL], Now: c.Start, Commit: c.Start.Commit, Branch: p.Spec.Branch(c.Repo),
		}
		if c.Repo.Head == "" {
			start.drift = start.drift.And(p.Environments.Drift(ctx, c.Repo, catchUp.Base.Commit, catchUp.Commit))
		} else {
			catchUp.Commit = p.Spec.Message().Work.Commit
			start.unknown = true
		}
		start.catchUps = append(start.catchUps, catchUp)
	}
	return start, nil
}

// Fill brings a new tree to what its plan says. The worker must have a grant for git.
func (p *Preparer) Fill(ctx context.Context, start Start) error {
	for _, c := range start.plan.Checkouts {
		p.describeRecipe(ctx, c)
		if c.Err != nil {
			p.cannotFetch(ctx, c.Repo, c.Err)
		}
	}
	fill := p.catchUp
	if start.Base == "" {
		fill = p.checkOutAll
	}
	needsSetup, err := fill(ctx, start)
	if err != nil || !needsSetup {
		return err
	}
	return p.setUp(ctx, p.seen, start.plan.Setup())
}

func (p *Preparer) checkOutAll(ctx context.Context, start Start) (needsSetup bool, _ error) {
	needsSetup = len(start.plan.Checkouts) == 0
	for _, c := range start.plan.Fetched() {
		shown := event.ToolStarted{Name: "checkout", Detail: c.Repo.Dir}
		done, err := p.seen(ctx, shown, c.Repo.Checkout(p.Spec.Branch(c.Repo), p.Spec.Message().Work.Commit))
		if err != nil {
			return false, err
		}
		if done.failure != nil {
			p.cannotCheckOut(ctx, c.Repo, done)
			continue
		}
		p.noteGaps(done.output)
		needsSetup = true
	}
	return needsSetup, nil
}

func (p *Preparer) catchUp(ctx context.Context, start Start) (needsSetup bool, _ error) {
	needsSetup = !start.SetUp || start.drift.Setup
	p.noteGaps(start.Gaps)
	for _, url := range start.Others {
		if err := p.Repos().Begin(ctx, git.Repo{URL: url}, git.Tip{}); err != nil {
			return false, err
		}
	}
	for _, c := range start.catchUps {
		if err := p.Repos().Begin(ctx, c.Repo, c.Now); err != nil {
			return false, err
		}
		run := p.unseen
		if c.Fetches() {
			run = p.seen
		}
		done, err := run(ctx, event.ToolStarted{Name: "checkout", Detail: c.Repo.Dir}, c.Args())
		if err != nil {
			return false, err
		}
		if done.failure != nil {
			p.cannotCatchUp(ctx, c.Repo, done)
			continue
		}
		p.noteGaps(done.output)
		headDrifts := c.Repo.Head != "" && p.Environments.Drift(ctx, c.Repo, c.Base.Commit, c.Commit).Setup
		needsSetup = needsSetup || headDrifts || git.ReplacedSetup(done.output)
	}
	return needsSetup, nil
}

// setUp runs every script, since the agent may be able to mend one that fails, and is of some use if not.
func (p *Preparer) setUp(ctx context.Context, run runner, scripts []recipe.Script) error {
	for _, script := range scripts {
		shown := event.ToolStarted{Name: "setup"}
		if script.Dir != "." {
			shown.Detail = script.Dir
		}
		done, err := run(ctx, shown, environment.SetupArgs(script))
		if err != nil {
			return err
		}
		if done.failure != nil {
			p.tellThread(ctx, "The agent's setup script failed. The agent has its output.")
			p.tellAgent("A setup script failed with that output, so the working tree may lack what it installs.", done.report())
		}
	}
	return nil
}
