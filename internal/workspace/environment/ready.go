package environment

import (
	"context"
	"errors"
	"slices"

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

// get returns an environment's row once settled says so. Any base in the row is unpacked on this node.
func (m *Manager) get(ctx context.Context, s subject, settled func(row) bool, waiting Waiting) (row, error) {
	r, err := m.use(ctx, s)
	if err != nil {
		return r, err
	}
	if settled(r) {
		// settled may run git, so it is asked again only if the base has turned out to be damaged.
		had := r.Base
		r, err = m.unpack(ctx, r)
		if err != nil || r.Base == had || settled(r) {
			return r, err
		}
	}
	done := waiting()
	for range maxWaits {
		r, err = m.awaitBuild(ctx, r)
		if err != nil || settled(r) {
			break
		}
	}
	done(r.Failure)
	if err == nil {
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
	r, err := m.get(ctx, s, func(r row) bool { return r.Base != "" || r.Failure != "" }, waiting)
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
	root := worker.Root{Base: base.ID(r.Base), OverHost: r.content.OverHost, Env: r.content.Env, Image: r.content.Image}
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
	// HasGaps is true if a checkout could not fill in a submodule or a large file.
	HasGaps bool
	// HadSetup is true if any setup has run in the base, and SetUp if the plan's own has.
	HadSetup, SetUp bool
}

// Tree gives the base for a plan. It waits for a build if no base can be brought up to date with the plan.
func (m *Manager) Tree(ctx context.Context, p Plan, waiting Waiting) (Tree, error) {
	return m.NewerTree(ctx, p, "", waiting)
}

// NewerTree is Tree for a thread that a base has not served well. It gives that same base if no other can be built.
func (m *Manager) NewerTree(ctx context.Context, p Plan, than base.ID, waiting Waiting) (Tree, error) {
	s, needed := m.treeOf(p)
	if !needed {
		return Tree{}, nil
	}
	// The owner may mend the settings while a thread waits.
	current := func() Plan { return m.merge(s.Tree.use(m.Agents.Get()[s.Agent]), p.Checkouts) }
	settled := func(r row) bool {
		settings := m.treeSettings(current())
		if r.Failure != "" && r.Tried == settings {
			return true
		}
		return r.Base != "" && r.Base != string(than) && r.content.Settings == settings && !m.isRewritten(ctx, p, r.content)
	}
	r, err := m.get(ctx, s, settled, waiting)
	has := r.content
	if err != nil || r.Base == "" || r.Failure != "" && m.isRewritten(ctx, p, has) {
		return Tree{}, err
	}
	setUp := has.Settings == m.treeSettings(current()) && has.Setup == current().setupDigest()
	return Tree{
		Base: base.ID(r.Base), Tips: has.Tips, Others: has.Others, HasGaps: has.HasGaps,
		HadSetup: has.Setup != "", SetUp: setUp,
	}, nil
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

// unpack makes sure that this node has a row's base. A base that is damaged is taken out of the row, to be built again.
func (m *Manager) unpack(ctx context.Context, r row) (row, error) {
	if r.Base == "" {
		return r, nil
	}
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
