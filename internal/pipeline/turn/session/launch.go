package session

import (
	"context"
	"errors"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turn/project"
	"parley/internal/workspace"
	"parley/internal/workspace/environment"
)

// Launcher gives one turn a running agent, on a working tree that is fit to work in.
type Launcher struct {
	Session  *Session
	Files    *Files
	Sandbox  *Sandbox
	Program  *Program
	Project  *project.Project
	Preparer *prepare.Preparer
	// Grant opens the gateway for the checkouts, the scripts and the services.
	Grant func(ctx context.Context, refreshed []git.Refresh) (revoke func())

	// nextSpare is nil unless a spare is to be started for the next new thread like this one.
	nextSpare *workspace.Spare
}

// EnsureAgent keeps the running agent if it suits the spec, and otherwise takes a spare or starts one. Afterwards the
// working tree has its repositories, and its services run. cold is false if the agent of the turn before goes on.
func (l *Launcher) EnsureAgent(ctx context.Context, emptyTree bool) (cold bool, _ error) {
	s := l.Session
	if !l.Program.suitsVisitedWorker(emptyTree) && !l.Program.suitsRunning(ctx) {
		s.Stop(ctx)
	}
	if s.lost() {
		var err error
		if emptyTree, err = l.Files.reopen(ctx); err != nil {
			return false, err
		}
	}
	look := prepare.Look{Earlier: s.plan, NewTree: emptyTree, Afresh: s.restarted}
	plan := l.Preparer.Plan(ctx, look)
	sameSandbox := s.Running() && plan.SandboxKey() == s.plan.SandboxKey()
	if sameSandbox && !s.onlyVisited {
		s.plan = plan
		if err := l.complete(ctx, plan); err != nil {
			return false, err
		}
		if loaded, err := l.Project.Load(ctx, false); err != nil || !loaded.NeedsRestart {
			return false, err
		}
	}
	keptForVisitors := sameSandbox && s.onlyVisited
	if s.Running() && !keptForVisitors {
		// A repository that was added has brought an image, variables, hooks or subagents.
		s.Stop(ctx)
		if s.lost() {
			return l.EnsureAgent(ctx, emptyTree)
		}
	}
	if err := l.launch(ctx, plan, emptyTree); err != nil {
		s.Stop(ctx)
		return false, err
	}
	s.launched(plan, l.Program.key(), emptyTree)
	return true, nil
}

// launch gives the conversation a worker whose agent is running.
func (l *Launcher) launch(ctx context.Context, plan environment.Plan, emptyTree bool) error {
	if l.Session.onlyVisited {
		l.Session.onlyVisited = false
		return l.launchInWorker(ctx, plan)
	}
	root, err := l.Preparer.Root(ctx, plan)
	if err != nil {
		return err
	}
	spec := l.Sandbox.spec(root, plan)
	if emptyTree {
		return l.launchOnNewTree(ctx, plan, spec)
	}
	if err := l.Sandbox.start(ctx, spec); err != nil {
		return err
	}
	return l.launchInWorker(ctx, plan)
}

// launchInWorker starts the agent in a running sandbox, on a tree that is in use.
func (l *Launcher) launchInWorker(ctx context.Context, plan environment.Plan) error {
	l.Preparer.Describe(ctx, plan)
	if err := l.complete(ctx, plan); err != nil {
		return err
	}
	return l.Program.startWithTools(ctx)
}

// complete gives a tree that is in use the repositories and the services that it lacks.
func (l *Launcher) complete(ctx context.Context, plan environment.Plan) error {
	l.Preparer.Repos().RenameCheckout(ctx)
	if err := l.Preparer.Repos().BranchOff(ctx); err != nil {
		return err
	}
	revoke := l.Grant(ctx, nil)
	err := l.Preparer.Complete(ctx, plan)
	revoke()
	if err != nil {
		return err
	}
	return l.startServices(ctx, plan)
}

func (l *Launcher) startServices(ctx context.Context, plan environment.Plan) error {
	revoke := l.Grant(ctx, nil)
	defer revoke()
	return l.Preparer.Services(ctx, plan)
}

var errSandboxLost = errors.New("the sandbox was lost in mid-turn")

// StopProgram is for mid-turn. It leaves a sandbox that suits the present payer, with its services and with no program.
// The sandbox stays the same, unless it has been ended or does not suit.
func (l *Launcher) StopProgram(ctx context.Context) error {
	s := l.Session
	if s.Running() && !l.Sandbox.suitsPayer() {
		s.Stop(ctx)
	}
	if s.lost() {
		// The turn's own work has gone too, so there is nothing to go on from.
		return errSandboxLost
	}
	if !s.Running() {
		if _, err := l.EnsureAgent(ctx, false); err != nil {
			return err
		}
	}
	return s.workspace.Worker().StopProgram()
}

// StartProgram follows StopProgram, and starts the program on the memory as it is by then.
func (l *Launcher) StartProgram(ctx context.Context) error {
	if err := l.Program.start(ctx); err != nil {
		return err
	}
	l.Session.programStarted(l.Program.key())
	return nil
}
