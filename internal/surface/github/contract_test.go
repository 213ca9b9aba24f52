package github_test

import (
	"testing"

	"parley/internal/surface/github"
	"parley/test/forgetest"
	gh "parley/test/githubtest"
	"parley/test/gittest"
	"parley/test/webtest"
)

func forgeOn(g *gh.GitHub) forgetest.World {
	return forgetest.World{Adapter: g.Options.Open(g.Env()).(*github.App), Host: g.Host()}
}

func TestTheForgeContract(t *testing.T) {
	forgetest.RunSimulated(t, func(t *testing.T) forgetest.World { return forgeOn(gh.New(t, webtest.InMemory)) })
}

// The parts that rest on heads, diffs, conflicts and merges also run with those from git.
func TestTheForgeContractOnRealRepositories(t *testing.T) {
	forgetest.Run(t, func(t *testing.T) forgetest.World {
		g := gh.New(t, webtest.Serve)
		g.UseGit(gittest.New(t))
		return forgeOn(g)
	}, "FORGE-2 ", "FORGE-5 ", "FORGE-9 ", "comments on lines", "a review is posted", "stays in its repository")
}
