// Package project says what the agent's program takes from the working tree: the repositories' instructions, and their
// hooks.
package project

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"

	"parley/internal/domain/event"
	"parley/internal/gateway/git"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turnspec"
	"parley/internal/runtime"
	"parley/internal/workspace"
)

// Project is what one turn's program takes. Its methods may be called from a tool call.
type Project struct {
	Spec      turnspec.Spec
	Approvals *approval.Approvals
	Workspace workspace.Workspace
	// Repos lists the repositories that the working tree has now.
	Repos  func() []git.Repo
	Masker func() *secret.Masker
	Log    *slog.Logger
}

// ForProgram is what the agent's program is started with.
func (p *Project) ForProgram() runtime.Project {
	taken := runtime.Project{Untrusted: p.Spec.Message().Work.Fork, Hooks: p.RunsHooks(), Guarded: p.GuardsShell()}
	for _, repo := range p.Repos() {
		taken.Dirs = append(taken.Dirs, repo.Dir)
	}
	return taken
}

// GuardsShell reports whether the policy asks about or denies any command.
func (p *Project) GuardsShell() bool { return !p.Approvals.AllowsBuiltIn(event.Shell) }

// RunsHooks reports whether the repositories' hooks run in this turn. A hook is a command that nobody is asked about
// and nobody sees, so it runs only where the agent could do the same unasked and in the open.
func (p *Project) RunsHooks() bool {
	needsLeave := func(tool string) bool { return !p.Approvals.AllowsBuiltIn(tool) }
	guarded := slices.ContainsFunc([]string{event.Shell, event.Edit, event.Read, event.Fetch}, needsLeave)
	return p.Spec.Agent.RepoHooks && !guarded && !p.Spec.Audience.Held() && !p.Spec.Message().Work.Fork
}

const sayNoHooks = "The repositories' hooks do not run in a held turn, in a fork's pull request, " +
	"or while the policy asks about or denies one of the agent's own tools."

// Load has the running program catch up with the working tree, and tells the thread what is left out.
func (p *Project) Load(ctx context.Context, reread bool) (loaded runtime.Loaded, _ error) {
	loader, ok := p.Workspace.Worker().Session.(runtime.ProjectLoader)
	if !ok {
		return loaded, nil
	}
	loaded, err := loader.LoadProject(ctx, p.ForProgram().Dirs, reread)
	if err != nil {
		return loaded, fmt.Errorf("load the repositories' instructions: %w", err)
	}
	var notices []string
	if p.Spec.Agent.RepoHooks && !p.RunsHooks() {
		notices = append(notices, sayNoHooks)
	}
	for _, problem := range loaded.Problems[:min(len(loaded.Problems), maxProblems)] {
		notices = append(notices, p.Masker().Mask("A file is wrong, so it is left out: "+problem))
	}
	for _, notice := range notices {
		topic := fmt.Sprintf("project %.8x", sha256.Sum256([]byte(notice)))
		if _, err := p.Spec.Audience.NoticeOnce(ctx, topic, notice); err != nil {
			return loaded, err
		}
	}
	return loaded, nil
}

// maxProblems is how many wrong files a thread is told of at a time.
const maxProblems = 3

// After gives the agent the instructions of a repository that it has checked out, before its next step.
func (p *Project) After(checkOut repos.CheckOut) repos.CheckOut {
	return func(ctx context.Context, repo git.Repo) (string, error) {
		report, err := checkOut(ctx, repo)
		if err != nil {
			return report, err
		}
		loaded, err := p.Load(ctx, false)
		if err != nil {
			p.Log.Error("cannot give the agent a repository's instructions", "err", err)
			return report + "\nIts instructions could not be loaded. Read its CLAUDE.md or AGENTS.md yourself.", nil
		}
		if loaded.Notes != "" {
			report += "\nIts AGENTS.md follows.\n" + loaded.Notes
		}
		return report, nil
	}
}
