package turn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"parley/internal/domain/event"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/runtime"
)

// project says what the agent's program takes from the working tree.
func (r *run) project() runtime.Project {
	p := runtime.Project{Untrusted: r.spec.Message().Work.Fork, Hooks: r.runsHooks(), Guarded: r.guardsShell()}
	for _, repo := range r.preparer.Present(r.guard.Repos()) {
		p.Dirs = append(p.Dirs, repo.Dir)
	}
	return p
}

// guardsShell reports whether the policy asks about or denies any command.
func (r *run) guardsShell() bool { return !r.approvals.AllowsBuiltIn(event.Shell) }

// runsHooks reports whether the repositories' hooks run in this turn. A hook is a command that nobody is asked about
// and nobody sees, so it runs only where the agent could do the same unasked and in the open.
func (r *run) runsHooks() bool {
	needsLeave := func(tool string) bool { return !r.approvals.AllowsBuiltIn(tool) }
	guarded := slices.ContainsFunc([]string{event.Shell, event.Edit, event.Read, event.Fetch}, needsLeave)
	return r.spec.Agent.RepoHooks && !guarded && !r.turn.audience.Held() && !r.spec.Message().Work.Fork
}

const sayNoHooks = "The repositories' hooks do not run in a held turn, in a fork's pull request, " +
	"or while the policy asks about or denies one of the agent's own tools."

// loadProject has the running program catch up with the working tree, and tells the thread what is left out.
func (r *run) loadProject(ctx context.Context, reread bool) (loaded runtime.Loaded, _ error) {
	loader, ok := r.session.workspace.Worker().Session.(runtime.ProjectLoader)
	if !ok {
		return loaded, nil
	}
	loaded, err := loader.LoadProject(ctx, r.project().Dirs, reread)
	if err != nil {
		return loaded, fmt.Errorf("load the repositories' instructions: %w", err)
	}
	var notices []string
	if r.spec.Agent.RepoHooks && !r.runsHooks() {
		notices = append(notices, sayNoHooks)
	}
	for _, problem := range loaded.Problems[:min(len(loaded.Problems), maxProblems)] {
		notices = append(notices, r.journal.Masker().Mask("A file is wrong, so it is left out: "+problem))
	}
	for _, notice := range notices {
		topic := fmt.Sprintf("project %.8x", sha256.Sum256([]byte(notice)))
		if _, err := r.spec.Audience.NoticeOnce(ctx, topic, notice); err != nil {
			return loaded, err
		}
	}
	return loaded, nil
}

// maxProblems is how many wrong files a thread is told of at a time.
const maxProblems = 3

// thenProject gives the agent the instructions of a repository that it has checked out, before its next step.
func (r *run) thenProject(checkOut repos.CheckOut) repos.CheckOut {
	return func(ctx context.Context, repo git.Repo) (string, error) {
		report, err := checkOut(ctx, repo)
		if err != nil {
			return report, err
		}
		loaded, err := r.loadProject(ctx, false)
		if err != nil {
			r.log.Error("cannot give the agent a repository's instructions", "err", err)
			return report + "\nIts instructions could not be loaded. Read its CLAUDE.md or AGENTS.md yourself.", nil
		}
		if loaded.Notes != "" {
			report += "\nIts AGENTS.md follows.\n" + loaded.Notes
		}
		return report, nil
	}
}
