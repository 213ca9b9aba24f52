package prepare

import (
	"context"
	"fmt"
	"strings"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/repolist"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/worker"
)

// Look says how much Plan may take for granted.
type Look struct {
	// Earlier is the plan of the worker that is running, if there is one.
	Earlier environment.Plan
	// NewTree is true if the working tree has no repository yet.
	NewTree bool
	// Afresh is true if the hosts are to be asked about the repositories that the tree has, too.
	Afresh bool
}

// Plan works out what the thread's environment is to be.
func (p *Preparer) Plan(ctx context.Context, look Look) environment.Plan {
	repos := p.Repos()
	survey := environment.Survey{WithToken: repos.WithToken, Earlier: look.Earlier.Checkouts, Ask: look.Afresh}
	if !look.NewTree {
		survey.Has = func(repo git.Repo) bool { return repos.HasFetched(ctx, repo) }
	}
	return p.Environments.Plan(ctx, p.use(), survey)
}

func (p *Preparer) use() environment.Use {
	outsiders := p.Spec.Audience.Thread() == audience.World
	return environment.Use{Agent: p.Spec.Agent, Outsiders: outsiders, Fork: p.Spec.Message().Work.Fork}
}

// Root gives the system folders for a plan's sandbox.
func (p *Preparer) Root(ctx context.Context, plan environment.Plan) (worker.Root, error) {
	if plan.RootLeftOut {
		p.tellThread(ctx, "This work asks for an image or for packages, which this server's sandbox cannot provide. "+
			"The agent has the server's own programs.")
	}
	if plan.PackagesLeftOut {
		p.tellThread(ctx, "This work asks for packages, which this server's sandbox cannot install. "+
			"The agent has the programs of its image.")
	}
	root, err := p.Environments.Root(ctx, plan, p.waitingFor(ctx, "image and packages"))
	if err != nil || root.Failure == "" {
		return root.Root, err
	}
	instead := "the server's own programs"
	if root.Base != "" {
		instead = "the ones that were built before"
	}
	p.tellThread(ctx, "The image or the packages could not be built, so the agent has "+instead+
		". The owner finds the cause with `parley environments`.")
	p.tellAgent("The image or the packages that this work calls for could not be built, so programs may be missing.", "")
	return root.Root, nil
}

// describeRecipe tells of the parts of a repository's own file that have no effect.
func (p *Preparer) describeRecipe(ctx context.Context, c environment.Checkout) {
	if problem := c.Found.Problem; problem != "" {
		p.tellThread(ctx, fmt.Sprintf("A file in %s is wrong, so it is left out: %s", repolist.Name(c.Repo.URL), problem))
		p.tellAgent("A repository's file that describes its environment is wrong, as above, and had no effect.", problem)
	}
	if len(c.Found.LeftOut) > 0 {
		p.tellThread(ctx, fmt.Sprintf("Parley follows %s in %s, but leaves out these keys: %s.",
			c.Found.File, repolist.Name(c.Repo.URL), strings.Join(c.Found.LeftOut, ", ")))
	}
}
