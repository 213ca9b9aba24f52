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
	// second is true if the tree has been begun on another base before.
	second bool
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

// Refreshed lists the repositories whose hosts have just been asked.
func (s Start) Refreshed() []git.Refresh { return s.plan.Refreshed() }

// Choose finds the base for a new tree, and may wait for it to be built.
func (p *Preparer) Choose(ctx context.Context, plan environment.Plan) (Start, error) {
	tree, err := p.Environments.Tree(ctx, plan, p.waitingFor(ctx, treeBuild))
	if err != nil {
		return Start{}, err
	}
	return p.startOn(ctx, plan, tree), nil
}

const treeBuild = "checkout and setup"

func (p *Preparer) startOn(ctx context.Context, plan environment.Plan, tree environment.Tree) Start {
	start := Start{Tree: tree, plan: plan}
	if tree.Base == "" {
		return start
	}
	for _, c := range plan.Fetched() {
		catchUp := git.CatchUp{
			Repo: c.Repo, Base: tree.Tips[c.Repo.URL], Now: c.Start, Commit: c.Start.Commit, Branch: p.Spec.Branch(c.Repo),
			FillIn: tree.HasGaps,
		}
		if c.Repo.Head == "" {
			start.drift = start.drift.And(p.Environments.Drift(ctx, plan, catchUp))
		} else {
			catchUp.Commit = p.Spec.Message().Work.Commit
			start.unknown = true
		}
		start.catchUps = append(start.catchUps, catchUp)
	}
	return start
}

// Fill brings a new tree to what its plan says. The worker must have a grant for git.
// Unless instead is nil, the tree is to be given up and begun again from there.
func (p *Preparer) Fill(ctx context.Context, start Start) (instead *Start, _ error) {
	for _, c := range start.plan.Checkouts {
		p.describeRecipe(ctx, c)
		if c.Err == nil {
			continue
		}
		p.cannotFetch(ctx, c.Repo, c.Err)
		if err := p.markMissing(ctx, c.Repo, unfetched); err != nil {
			return nil, err
		}
	}
	fill := p.catchUp
	if start.Base == "" {
		fill = p.checkOutAll
	}
	needsSetup, err := fill(ctx, start)
	if err != nil || !needsSetup {
		return nil, err
	}
	failures, err := p.setUp(ctx, p.seen, start.plan.Setup())
	if err != nil || len(failures) == 0 {
		return nil, err
	}
	instead, err = p.afresh(ctx, start)
	if instead == nil {
		p.setupFailed(ctx, failures)
		return nil, err
	}
	// The second try will find these again.
	p.Troubles()
	return instead, nil
}

// afresh finds a way to the plan on which setup runs only once, since a script may fail where it has run before.
// It is nil if there is none, or if the script fails by itself.
func (p *Preparer) afresh(ctx context.Context, failed Start) (*Start, error) {
	if !failed.HadSetup || failed.second {
		return nil, nil
	}
	offBranch := func(c environment.Checkout) bool { return c.Repo.Head != "" || c.Start != c.Tip }
	if slices.ContainsFunc(failed.plan.Fetched(), offBranch) {
		// No base is built from a pull request or from the thread's own choice of branch.
		return &Start{plan: failed.plan, second: true}, nil
	}
	tree, err := p.Environments.NewerTree(ctx, failed.plan, failed.Base, p.waitingFor(ctx, treeBuild))
	if err != nil || tree.Base == failed.Base {
		return nil, err
	}
	next := p.startOn(ctx, failed.plan, tree)
	next.second = true
	return &next, nil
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
			if err := p.markMissing(ctx, c.Repo, unfetched); err != nil {
				return false, err
			}
			continue
		}
		p.noteGaps(done.output)
		needsSetup = true
	}
	return needsSetup, nil
}

func (p *Preparer) catchUp(ctx context.Context, start Start) (needsSetup bool, _ error) {
	needsSetup = !start.SetUp || start.drift.Setup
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
		headDrifts := c.Repo.Head != "" && p.Environments.Drift(ctx, start.plan, c).Setup
		needsSetup = needsSetup || headDrifts || git.ReplacedSetup(done.output)
	}
	return needsSetup, nil
}

// setUp runs every script, since the agent may be able to mend one that fails, and is of some use if not.
func (p *Preparer) setUp(ctx context.Context, run runner, scripts []recipe.Script) (failures []result, _ error) {
	for _, script := range scripts {
		shown := event.ToolStarted{Name: "setup"}
		if script.Dir != "." {
			shown.Detail = script.Dir
		}
		done, err := run(ctx, shown, environment.SetupArgs(script))
		if err != nil {
			return nil, err
		}
		if done.failure != nil {
			failures = append(failures, done)
		}
	}
	return failures, nil
}
