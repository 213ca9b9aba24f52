package session

import (
	"context"

	"golang.org/x/sync/errgroup"

	"parley/internal/lib/panics"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/worker"
)

// launchOnNewTree also fills the tree. If that is cut short, the next turn begins again on an empty tree.
func (l *Launcher) launchOnNewTree(ctx context.Context, plan environment.Plan, spec worker.Spec) error {
	from, err := l.Preparer.Choose(ctx, plan)
	if err != nil {
		return err
	}
	l.nextSpare = l.Program.spareLike(plan, spec, from)
	if l.nextSpare != nil && from.SuitsSpare() && l.Session.workspace.UseSpare(ctx, l.nextSpare.Key) {
		l.Session.missingServers = 0
	}
	instead, err := l.fill(ctx, spec, from)
	if err == nil && instead != nil {
		l.nextSpare = l.Program.spareLike(plan, spec, *instead)
		err = l.fillAgain(ctx, spec, *instead)
	}
	if err != nil {
		return err
	}
	if err := l.Session.workspace.MarkReady(ctx); err != nil {
		return err
	}
	if err := l.startServices(ctx, plan); err != nil {
		return err
	}
	if l.Session.Agent() != nil {
		// The program has read the base's files, and an instruction may name or link to any file that has changed since.
		_, err := l.Project.Load(ctx, from.Moves())
		return err
	}
	return l.Program.startWithTools(ctx)
}

// fill prepares an empty tree, in the spare that it has taken or else in a new worker.
func (l *Launcher) fill(ctx context.Context, spec worker.Spec, from prepare.Start) (instead *prepare.Start, _ error) {
	if from.Base != "" {
		if err := l.Session.workspace.BeginOn(ctx, from.Base); err != nil {
			return nil, err
		}
	}
	if !l.Session.Running() {
		if err := l.Sandbox.start(ctx, spec); err != nil {
			return nil, err
		}
	}
	if from.Moves() {
		// A spare's services have read the base's files.
		l.Session.workspace.Worker().Services.Stop()
	}
	revoke := l.Grant(ctx, from.Refreshed())
	defer revoke()
	var starting errgroup.Group
	if from.Base != "" && from.SuitsSpare() && !l.Project.RunsHooks() && l.Session.Agent() == nil {
		// What a spare would not miss, an agent that starts during the catch-up does not miss either.
		l.Program.offerTools(ctx)
		starting.Go(func() error { return panics.Catch(func() error { return l.Program.start(ctx) }) })
	}
	defer starting.Wait() //nolint:errcheck // this is for a panic, after which the worker is stopped
	instead, err := l.Preparer.Fill(ctx, from)
	if err != nil {
		return nil, err
	}
	return instead, starting.Wait()
}

func (l *Launcher) fillAgain(ctx context.Context, spec worker.Spec, from prepare.Start) error {
	l.Session.Stop(ctx)
	// A tree that has not been marked ready is emptied.
	if _, err := l.Session.workspace.Open(ctx); err != nil {
		return err
	}
	_, err := l.fill(ctx, spec, from)
	return err
}

// PrepareSpare starts a spare for the next new thread like this one, if the turn began a tree that can have one.
func (l *Launcher) PrepareSpare() {
	if l.nextSpare != nil {
		l.Session.workspace.PrepareSpare(*l.nextSpare)
	}
}
