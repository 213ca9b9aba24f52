package environment

import (
	"context"
	"slices"
	"sync"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
	"parley/internal/lib/panics"
)

// Use says how a thread has an agent.
type Use struct {
	// Agent is narrowed to what the thread may have.
	Agent agent.Agent
	// Outsiders is true if people from outside can read the thread, and Fork if it is a fork's pull request.
	Outsiders, Fork bool
}

// Plan is what a thread's environment is to be, as its repositories stand at one moment.
type Plan struct {
	Use
	// Checkouts has an entry for each of the agent's repositories.
	Checkouts []Checkout
	// Recipe is the owner's together with the repositories'.
	Recipe recipe.Recipe
	// RootLeftOut is true if a repository asks for an image or packages, and the node's sandbox cannot have them.
	RootLeftOut bool
	// PackagesLeftOut is true if a repository asks for packages, and the sandbox can have only its image.
	PackagesLeftOut bool
}

// Checkout is one repository of a plan.
type Checkout struct {
	Repo git.Repo
	// ByPattern is true if the owner names the repository only by a pattern.
	ByPattern bool
	// Tip is that of the configured branch, which the recipe is read from. Start is that of the thread's own branch to
	// start from, which is usually the same one.
	Tip, Start git.Tip
	Found      recipe.Found
	// Err is why the repository cannot be fetched. It may name paths and hosts.
	Err error
	// retryAt is when a repository that cannot be fetched is worth another try.
	retryAt time.Time
}

// Survey says how Plan learns where the repositories are.
type Survey struct {
	// WithToken gives a repository with its credentials.
	WithToken func(ctx context.Context, url string) (git.Repo, error)
	// Earlier are the checkouts of an earlier plan. Those that could be fetched are taken as they were.
	Earlier []Checkout
	// Has reports whether the working tree has a repository already. The mirror's word on that one is good enough,
	// unless Ask is true. Has may be nil.
	Has func(git.Repo) bool
	Ask bool
}

const (
	// A host that takes over slowHost to fail is left alone for slowHostRest, so that it does not hold up each turn.
	slowHost     = 10 * time.Second
	slowHostRest = 5 * time.Minute
	// fetchFor bounds the first download of a repository's tip.
	fetchFor = 20 * time.Minute
)

// Plan asks all the repositories' hosts at once, and reads what each repository asks for.
func (m *Manager) Plan(ctx context.Context, use Use, survey Survey) Plan {
	checkouts := make([]Checkout, len(use.Agent.Repos))
	var asking sync.WaitGroup
	for i, repo := range use.Agent.Repos {
		stands := func(c Checkout) bool { return c.Repo.URL == repo.URL && (c.Err == nil || time.Now().Before(c.retryAt)) }
		if earlier := slices.IndexFunc(survey.Earlier, stands); earlier >= 0 {
			checkouts[i] = survey.Earlier[earlier]
			continue
		}
		c := &checkouts[i]
		c.Repo = repo
		asking.Go(func() {
			began := time.Now()
			c.Err = panics.Catch(func() error { return m.look(ctx, use, survey, c) })
			if ctx.Err() == nil && time.Since(began) > slowHost {
				c.retryAt = time.Now().Add(slowHostRest)
			}
		})
	}
	asking.Wait()
	return m.merge(use, checkouts)
}

// merge joins the owner's recipe with the repositories'.
func (m *Manager) merge(use Use, checkouts []Checkout) Plan {
	plan := Plan{Use: use, Checkouts: checkouts}
	var found []recipe.Found
	for _, c := range plan.Fetched() {
		found = append(found, c.Found)
	}
	plan.Recipe = recipe.Merge(use.Agent.Recipe, found)
	if use.Fork {
		plan.Recipe = plan.Recipe.ForFork()
	}
	if !m.Launcher.Roots {
		plan.RootLeftOut = plan.Recipe.Image != "" || len(plan.Recipe.Packages) > 0
		plan.Recipe.Image = ""
		plan.Recipe.Packages = nil
	}
	if m.Launcher.Remote {
		plan.PackagesLeftOut = len(plan.Recipe.Packages) > 0
		plan.Recipe.Packages = nil
	}
	return plan
}

// look fills in a checkout's tip and recipe.
func (m *Manager) look(ctx context.Context, use Use, survey Survey, c *Checkout) (err error) {
	owners := m.Agents.Get()[use.Agent.ID]
	_, named := owners.Reach(c.Repo.URL)
	c.ByPattern = named && !slices.ContainsFunc(owners.Repos, func(r git.Repo) bool { return r.Is(c.Repo.URL) })
	c.Tip, err = m.findTip(ctx, survey, configured(owners, c.Repo))
	if err != nil {
		return err
	}
	c.Start = c.Tip
	if c.Repo.Branch != "" && c.Repo.Branch != configured(owners, c.Repo).Branch {
		c.Start, err = m.findTip(ctx, survey, c.Repo)
	}
	if err != nil || c.Tip.Commit == "" {
		return err
	}
	// An owner who has described the environment does not want a devcontainer.json to change it.
	own := use.Agent.Recipe
	ownOnly := own.Image != "" || len(own.Setup) > 0
	c.Found, err = m.findRecipe(ctx, c.Repo, recipeKey{commit: c.Tip.Commit, dir: c.Repo.Dir, ownOnly: ownOnly})
	if use.Fork {
		c.Found.Setup = nil
		c.Found.Services = nil
	}
	return err
}

func (m *Manager) findTip(ctx context.Context, survey Survey, repo git.Repo) (git.Tip, error) {
	has := survey.Has != nil && survey.Has(repo)
	if has && !survey.Ask {
		if tip, err := m.Sources.KnownTip(ctx, repo); err == nil && tip.Commit != "" {
			return tip, nil
		}
	}
	tip, err := m.askHost(ctx, survey, repo)
	if err != nil && has {
		return m.Sources.KnownTip(ctx, repo)
	}
	return tip, err
}

func (m *Manager) askHost(ctx context.Context, survey Survey, repo git.Repo) (git.Tip, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchFor)
	defer cancel()
	signedIn, err := survey.WithToken(ctx, repo.URL)
	if err != nil {
		return git.Tip{}, err
	}
	signedIn.Branch = repo.Branch
	signedIn.Head = ""
	return m.Sources.Tip(ctx, signedIn)
}

// configured gives a thread's repository as the owner has it, in the thread's folder. One that the owner does not
// name, such as an issue's, is on its default branch.
func configured(a agent.Agent, threads git.Repo) git.Repo {
	repo, _ := a.Reach(threads.URL)
	repo.URL = threads.URL
	repo.Dir = threads.Dir
	return repo
}

// Fetched lists the checkouts whose repositories could be fetched.
func (p Plan) Fetched() []Checkout {
	return slices.DeleteFunc(slices.Clone(p.Checkouts), func(c Checkout) bool { return c.Err != nil })
}

// Refreshed is for the checkouts of a plan that has just asked every host, so that they need not ask again.
func (p Plan) Refreshed() (all []git.Refresh) {
	for _, c := range p.Fetched() {
		// The host was not asked for a pull request's head.
		c.Repo.Head = ""
		all = append(all, git.Refresh{Repo: c.Repo, Tip: c.Start})
	}
	return all
}

// SandboxKey is equal for two plans of one agent if a sandbox that was opened for one suits the other.
func (p Plan) SandboxKey() string {
	return digest(p.Recipe.Image, p.Recipe.Packages, p.Recipe.Env, p.Agent.Secrets, p.Outsiders, p.Fork)
}
