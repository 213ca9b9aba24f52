package prepare

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/repolist"
)

// cannotFetch keeps the cause to the log, since it may name the server's paths and hosts.
func (p *Preparer) cannotFetch(ctx context.Context, repo git.Repo, cause error) {
	if ctx.Err() != nil {
		return
	}
	p.Log.Warn("cannot fetch a repository", "repository", repo.URL, "err", cause)
	why := "Its host may be down, or its address or token may be wrong"
	if errors.Is(cause, git.ErrNoStart) {
		why = "It lacks the branch that work is to start from"
	}
	if errors.Is(cause, git.ErrNoRoom) {
		why = "The server's disk has too little room for it"
	}
	name := repolist.Name(repo.URL)
	p.tellThread(ctx, fmt.Sprintf("%s could not be fetched, so the agent works without it. %s.", name, why))
	p.tellAgent("That repository could not be fetched, so it is not in the working tree. "+why+".", repo.URL)
}

func (p *Preparer) cannotCheckOut(ctx context.Context, repo git.Repo, done result) {
	p.Log.Warn("cannot check out a repository", "repository", repo.URL, "err", done.report())
	p.tellThread(ctx, repolist.Name(repo.URL)+" could not be checked out. The agent has the cause.")
	p.tellAgent("A repository could not be checked out, as above.", repo.URL+"\n"+done.report())
}

func (p *Preparer) cannotCatchUp(ctx context.Context, repo git.Repo, done result) {
	p.Log.Warn("cannot bring a base's checkout up to date", "repository", repo.URL, "err", done.report())
	p.tellThread(ctx, repolist.Name(repo.URL)+" could not be brought up to date, so it may be at an earlier commit. "+
		"The agent has git's output.")
	p.tellAgent("A checkout could not be brought up to date, as above. Fetch, and check where it stands.",
		repo.URL+"\n"+done.report())
}

// noteGaps passes on what a checkout that has worked says, which is what it could not fill in.
func (p *Preparer) noteGaps(output string) {
	if strings.TrimSpace(output) != "" {
		p.tellAgent("A checkout said that.", output)
	}
}

// cannotReadRecipe is for a repository that the tree has, and that this node has no mirror of.
func (p *Preparer) cannotReadRecipe(ctx context.Context, repo git.Repo, cause error) {
	if ctx.Err() != nil {
		return
	}
	p.Log.Warn("cannot fetch a repository", "repository", repo.URL, "err", cause)
	say := " could not be fetched. Its checkout is whole, but any image, variables and services " +
		"that it asks for are missing until it can be."
	if errors.Is(cause, git.ErrNoStart) {
		say += " It lacks the branch that work is to start from, which may have been renamed."
	}
	p.tellThread(ctx, repolist.Name(repo.URL)+say)
	p.tellAgent("That repository could not be fetched, so any image, variables and services of its own are missing.",
		repo.URL)
}

func (p *Preparer) setupFailed(ctx context.Context, failures []result) {
	for _, done := range failures {
		p.tellThread(ctx, "The agent's setup script failed. The agent has its output.")
		p.tellAgent("A setup script failed with that output, so the working tree may lack what it installs.", done.report())
	}
}
