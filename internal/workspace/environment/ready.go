package environment

import (
	"context"
	"errors"
	"slices"

	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worker"
)

// Waiting is told before the caller is made to wait for a build, and returns what to tell once the wait is over.
type Waiting func() (done func(failure string))

// maxWaits allows for a build that had begun with other settings.
const maxWaits = 2

// get returns an environment's row once its base suits, or a build with these settings has failed.
func (m *Manager) get(ctx context.Context, s subject, settings string, suits func(row) bool, w Waiting) (row, error) {
	settled := func(r row) bool { return r.Base != "" && suits(r) || r.Failure != "" && r.Tried == settings }
	r, err := m.use(ctx, s)
	if err == nil && r.Base != "" && r.content.Settings == settings {
		r, err = m.unpack(ctx, r)
	}
	if err != nil || settled(r) {
		return r, err
	}
	done := w()
	for range maxWaits {
		r, err = m.awaitBuild(ctx, r)
		if err != nil || settled(r) {
			break
		}
	}
	done(r.Failure)
	if err == nil && r.Base != "" {
		r, err = m.unpack(ctx, r)
	}
	// An environment is dropped if its agent has changed meanwhile.
	if store.NotFound(err) {
		return row{}, nil
	}
	return r, err
}

// Root is the system folders for a plan's sandbox.
type Root struct {
	worker.Root
	// Failure is why the plan's own root could not be built. Root is then an earlier one, or the host's.
	Failure string
	// environment is the id of the row.
	environment string
}

// Root gives the root that a plan asks for. It waits for a build if there has been none.
func (m *Manager) Root(ctx context.Context, p Plan, waiting Waiting) (Root, error) {
	s, needed := m.rootOf(p)
	if !needed {
		return Root{}, nil
	}
	r, err := m.get(ctx, s, "", func(row) bool { return true }, waiting)
	if err != nil || r.Base != "" {
		return rootIn(r), err
	}
	earlier, err := m.earlierRoot(ctx, p)
	earlier.Failure = r.Failure
	return earlier, err
}

func rootIn(r row) Root {
	if r.content.Empty {
		return Root{environment: r.ID}
	}
	root := worker.Root{Base: base.ID(r.Base), OverHost: r.content.OverHost, Env: r.content.Env}
	return Root{Root: root, environment: r.ID}
}

// earlierRoot is the root that the plan's last good tree was built on.
func (m *Manager) earlierRoot(ctx context.Context, p Plan) (Root, error) {
	s, _ := m.treeOf(p)
	r, err := m.read(ctx, s.id())
	if err == nil {
		r, err = m.read(ctx, r.content.Root)
	}
	if store.NotFound(err) {
		return Root{}, nil
	}
	return rootIn(r), err
}

// Tree is the base that a new thread begins on.
type Tree struct {
	// Base is empty if the thread has to check out and set up for itself.
	Base base.ID
	// Tips has the base's repositories by their URLs.
	Tips map[string]git.Tip
	// Others are the URLs of the other repositories that the base has something of, such as submodules.
	Others []string
	// Gaps is what the checkouts said that they could not fill in.
	Gaps string
	// SetUp is true if the plan's setup has run in the base.
	SetUp bool
}

// Tree gives the base for a plan. It waits for a build if no base can be brought up to date with the plan.
func (m *Manager) Tree(ctx context.Context, p Plan, waiting Waiting) (Tree, error) {
	s, needed := m.treeOf(p)
	if !needed {
		return Tree{}, nil
	}
	settings := m.treeSettings(p)
	suits := func(r row) bool { return r.content.Settings == settings && !m.isRewritten(ctx, p, r.content) }
	r, err := m.get(ctx, s, settings, suits, waiting)
	setUp := r.content.Settings == settings && r.content.Setup == p.setupDigest()
	has := r.content
	return Tree{Base: base.ID(r.Base), Tips: has.Tips, Others: has.Others, Gaps: has.Gaps, SetUp: setUp}, err
}

// isRewritten reports whether a base has a commit that its branch has lost, which may have been purged on purpose.
func (m *Manager) isRewritten(ctx context.Context, p Plan, has content) bool {
	return slices.ContainsFunc(p.Fetched(), func(c Checkout) bool {
		built := has.Tips[c.Repo.URL].Commit
		if built == c.Tip.Commit || m.Sources.Descends(ctx, c.Repo, built, c.Tip.Commit) {
			return false
		}
		// A build that the plan has waited for may have found a later commit.
		return !m.Sources.Descends(ctx, c.Repo, c.Tip.Commit, built) || m.isStillAt(ctx, p, c)
	})
}

// isStillAt reports whether the mirror has a checkout's branch where the plan found it.
func (m *Manager) isStillAt(ctx context.Context, p Plan, c Checkout) bool {
	tip, err := m.Sources.KnownTip(ctx, configured(m.Agents.Get()[p.Agent.ID], c.Repo))
	return err != nil || tip.Commit == c.Tip.Commit
}

// Drift is what follows from the difference between two commits.
type Drift struct {
	// Setup is true if setup has to run again, and Instructions if an agent that has started would miss something.
	Setup, Instructions bool
}

// And gives what follows from both differences.
func (d Drift) And(other Drift) Drift {
	return Drift{Setup: d.Setup || other.Setup, Instructions: d.Instructions || other.Instructions}
}

// Drift compares two commits that the mirror has. If it cannot, everything may have changed.
func (m *Manager) Drift(ctx context.Context, repo git.Repo, from, to string) Drift {
	if from == to {
		return Drift{}
	}
	paths, err := m.Sources.Changed(ctx, repo, from, to)
	return Drift{
		Setup:        err != nil || slices.ContainsFunc(paths, recipe.IsSetupInput),
		Instructions: err != nil || slices.ContainsFunc(paths, recipe.IsInstructions),
	}
}

// unpack makes sure that this node has a row's base. A base that is damaged is taken out of the row, to be built again.
func (m *Manager) unpack(ctx context.Context, r row) (row, error) {
	_, release, err := m.Bases.Use(ctx, base.ID(r.Base))
	if err == nil {
		release()
	}
	if !errors.Is(err, snapshot.ErrDamaged) {
		return r, err
	}
	m.Log.Error("a base is damaged, so it will be built again", "base", r.Base, "err", err)
	err = m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := tx.ClearEnvironmentBase(ctx, r.Base); err != nil {
			return err
		}
		return base.Retire(ctx, tx, base.ID(r.Base))
	})
	if err != nil {
		return r, err
	}
	return m.read(ctx, r.ID)
}
