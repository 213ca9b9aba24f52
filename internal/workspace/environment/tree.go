package environment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parley/internal/gateway/git"
	"parley/internal/workspace/sandbox"
)

// treeFor is how long a tree lasts whose branches stand still. Setup may fetch what no lock file pins.
const treeFor = 24 * time.Hour

// treeBuild is a build of a tree.
type treeBuild struct {
	*build
	plan   Plan
	root   Root
	access *access
	// hurried is true if a large repository's tip will do, and tipOnly once a checkout has got no more than that.
	hurried, tipOnly bool
}

func (b *build) buildTree(ctx context.Context, tree treeSubject) error {
	use := tree.use(b.agent)
	t := &treeBuild{build: b, access: &access{Manager: b.Manager, use: use}}
	defer t.access.tokens.Revoke(b.Log)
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
	// Threads wait for this build, or may come to.
	t.hurried = b.job.Wanted || b.row.content.Settings != b.tried
	err = t.makeShareable(ctx)
	if _, inSetup := errors.AsType[setupError](err); !inSetup || !t.tipOnly || ctx.Err() != nil {
		return err
	}
	b.Log.Info("setup has failed on a checkout without its history, so it is tried with that", "agent", b.row.Agent)
	b.log.say("%v. It may need the history or the tags, so it is tried again with those.", err)
	t.hurried = false
	return t.makeShareable(ctx)
}

// setupError is the failure of a setup script.
type setupError struct{ error }

func (t *treeBuild) makeShareable(ctx context.Context) error {
	err := t.makeBase(ctx, true)
	if reason, unshareable := errors.AsType[unshareable](err); unshareable {
		t.log.say("%s. So the base has only the checkout, and each thread runs setup for itself.", reason)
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
