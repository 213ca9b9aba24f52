package environment

import (
	"context"
	"slices"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/recipe"
	"parley/internal/store"
	"parley/internal/store/jobs"
	"parley/internal/workspace/base"
)

const (
	// restFor is the least time between two builds of one environment that nobody waits for.
	restFor = 30 * time.Minute
	// lookEvery is how often the environments that have rested are compared with their branches and images.
	lookEvery = 5 * time.Minute
	// unusedFor is how long an environment stays that no thread uses, unless it is an agent's usual one.
	unusedFor = 7 * 24 * time.Hour
	// failedFor is the same for one that has never been built.
	failedFor = 2 * time.Hour
)

// hasRested also holds if the clock has been set back.
func (r row) hasRested() bool { return time.Since(r.EndedAt.Time).Abs() >= restFor }

type (
	refreshJob struct{}
	unpackJob  struct{}
)

func (refreshJob) Kind() string { return "refresh_environments" }
func (unpackJob) Kind() string  { return "unpack_bases" }

// Register has a node's runner do the builds, and look for those that are due.
func (m *Manager) Register(r *jobs.Runner) {
	jobs.HandleLong(r, m.runBuild)
	jobs.Every(r, lookEvery, refreshJob{}, m.Refresh)
	jobs.OnEachNode(r, unpackJob{}, m.unpackUsual)
}

// unpackUsual fetches the bases that other nodes have built, so that this node's next thread need not.
func (m *Manager) unpackUsual(ctx context.Context) error {
	for _, a := range m.Agents.Get() {
		s, needed := m.usualOf(a)
		if !needed {
			continue
		}
		// A tree names its root, which names nothing.
		for id := s.id(); id != ""; {
			r, err := m.read(ctx, id)
			if err == nil {
				_, err = m.unpack(ctx, r)
			}
			if err != nil && !store.NotFound(err) {
				return err
			}
			id = r.content.Root
		}
	}
	return nil
}

// Refresh queues a build of each environment that has rested. The build is left out unless something has moved.
func (m *Manager) Refresh(ctx context.Context) error { return m.queueAll(ctx, false) }

// WatchAgents queues the builds that the configuration calls for, now and whenever it changes, until ctx ends.
func (m *Manager) WatchAgents(ctx context.Context) {
	for ctx.Err() == nil {
		// The apps are replaced last, and a build needs them too.
		_, changed := m.Apps.Watch()
		if err := m.queueAll(ctx, true); err != nil && ctx.Err() == nil {
			m.Log.Error("cannot queue the builds of the agents' environments", "err", err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (m *Manager) queueAll(ctx context.Context, reconfigured bool) error {
	usual, err := m.addUsual(ctx)
	if err != nil {
		return err
	}
	rows, err := m.rows(ctx)
	if err != nil {
		return err
	}
	for _, r := range rows {
		if r.subject.Root != nil {
			usual[r.ID] = usual[r.ID] || isUnder(r, rows)
		}
		if err := m.tend(ctx, r, usual[r.ID], reconfigured); err != nil {
			return err
		}
	}
	return nil
}

// addUsual makes sure of a row for what each agent's new threads get, and returns the rows' ids.
func (m *Manager) addUsual(ctx context.Context) (map[string]bool, error) {
	usual := map[string]bool{}
	for _, a := range m.Agents.Get() {
		s, needed := m.usualOf(a)
		if !needed {
			continue
		}
		usual[s.id()] = true
		_, err := m.read(ctx, s.id())
		if store.NotFound(err) {
			_, err = m.use(ctx, s)
		}
		if err != nil {
			return nil, err
		}
	}
	return usual, nil
}

// usualOf gives an agent's tree, whose build finds out which root it needs. An agent with no tree may have a root.
func (m *Manager) usualOf(a agent.Agent) (_ subject, needed bool) {
	use := Use{Agent: a}
	// A setup script with no repository of its own is usually for the repositories that threads will bring.
	bringsRepos := len(a.RepoPatterns) > 0 || m.Apps.Get().HasForge(a.ID)
	hasTree := len(a.Repos) > 0 || len(a.Recipe.Setup) > 0 && !bringsRepos
	if hasTree && !a.NoPrebuild {
		return m.treeWith(use, a.Repos), !a.Disabled
	}
	root, needed := m.rootOf(Plan{Use: use, Recipe: recipe.Merge(a.Recipe, nil)})
	return root, needed && m.Launcher.Roots && !a.Disabled
}

func isUnder(root row, all []row) bool {
	return slices.ContainsFunc(all, func(tree row) bool { return tree.content.Root == root.ID })
}

// tend drops an environment that is of no more use, or queues its build.
func (m *Manager) tend(ctx context.Context, r row, usual, reconfigured bool) error {
	a, configured := m.Agents.Get()[r.Agent]
	unwanted := !configured || r.subject.Tree != nil && (a.NoPrebuild || !m.mayRead(a, *r.subject.Tree))
	// A mistake that the owner has mended, or an outage that is over, would otherwise be reported for days.
	neverBuilt := !usual && r.Base == "" && r.Failure != "" && r.Build == ""
	mended := neverBuilt && (reconfigured || time.Since(r.UsedAt.Time) > failedFor)
	if unwanted || mended || !usual && time.Since(r.UsedAt.Time) > unusedFor {
		return m.drop(ctx, r.ID)
	}
	// An environment that no thread has used since its last build is not kept up to date.
	inDemand := usual || r.UsedAt.After(r.EndedAt.Time)
	if a.Disabled || r.subject.Machine != m.machine() || !inDemand || !reconfigured && !r.hasRested() {
		return nil
	}
	return m.claim(ctx, r, buildJob{Retry: reconfigured})
}

// mayRead reports whether an agent still has all of a tree's repositories, by its configuration or through a forge.
func (m *Manager) mayRead(a agent.Agent, tree treeSubject) bool {
	for _, s := range tree.Repos {
		_, named := a.Reach(s.URL)
		_, onForge := m.Apps.Get().Forge(a.ID, s.URL)
		if !named && !onForge {
			return false
		}
	}
	return true
}

func (m *Manager) drop(ctx context.Context, id string) error {
	return m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		had, err := tx.DeleteEnvironment(ctx, id)
		if store.NotFound(err) || err == nil && had == "" {
			return nil
		}
		if err != nil {
			return err
		}
		return base.Retire(ctx, tx, base.ID(had))
	})
}

func (m *Manager) rows(ctx context.Context) ([]row, error) {
	stored, err := m.Store.ListEnvironments(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]row, len(stored))
	for i := range stored {
		if all[i], err = decode(stored[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}
