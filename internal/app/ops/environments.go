package ops

import (
	"context"
	"errors"
	"slices"

	"parley/internal/agent"
	"parley/internal/app/resource"
	"parley/internal/lib/live"
	"parley/internal/store"
	"parley/internal/workspace/environment"
)

// Environments holds the operations on what is built ahead.
type Environments struct {
	Store        *store.Store
	Agents       *live.Value[agent.Set]
	Environments *environment.Manager
}

// List lists the environments, without their logs.
func (s *Environments) List(ctx context.Context, by Caller) (resource.Environments, error) {
	all, err := s.environments(ctx, by)
	for _, e := range all {
		if e.LastBuild != nil {
			e.LastBuild.Log = ""
		}
	}
	return resource.Environments{Environments: all}, err
}

// Get gives one environment, with its last build's log.
func (s *Environments) Get(ctx context.Context, by Caller, id string) (resource.Environment, error) {
	all, err := s.environments(ctx, by)
	if err != nil {
		return resource.Environment{}, err
	}
	found := slices.IndexFunc(all, func(e resource.Environment) bool { return e.ID == id })
	if found < 0 {
		return resource.Environment{}, noEnvironment(id)
	}
	return all[found], nil
}

func noEnvironment(id string) error {
	return refuse(NotFound, "no environment has the id %q; `parley environments` lists them", id)
}

// Rebuild begins a build, unless one is running. It does not wait for the build's end.
func (s *Environments) Rebuild(ctx context.Context, by Caller, id string) (resource.Environment, error) {
	e, err := s.Get(ctx, by, id)
	if err != nil {
		return resource.Environment{}, err
	}
	err = s.Environments.Rebuild(ctx, e.ID)
	switch {
	case errors.Is(err, environment.ErrUnknown):
		return resource.Environment{}, noEnvironment(id)
	case errors.Is(err, environment.ErrOtherMachine):
		return resource.Environment{}, refuse(Conflict, "%v", err)
	case err != nil:
		return resource.Environment{}, err
	}
	// The build goes on if the caller leaves, so its entry is written all the same.
	err = s.Store.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *store.Tx) error {
		return tx.Audit(ctx, by.audited(), store.Rebuilt, e.ID, e.Agent+"'s "+string(e.Kind))
	})
	e.Building = true
	return e, err
}

// environments is for admins, since it shows parts of the configuration and all that a setup script printed.
func (s *Environments) environments(ctx context.Context, by Caller) ([]resource.Environment, error) {
	if err := by.may(resource.Administer); err != nil {
		return nil, err
	}
	statuses, err := s.Environments.List(ctx)
	if err != nil {
		return nil, err
	}
	all := []resource.Environment{}
	for _, status := range statuses {
		all = append(all, DescribeEnvironment(status, s.Agents.Get().Handle(status.Agent)))
	}
	return all, nil
}

// DescribeEnvironment gives a status as people are shown it. It checks no access.
func DescribeEnvironment(s environment.Status, handle string) resource.Environment {
	e := resource.Environment{
		ID:       s.ID,
		Agent:    handle,
		Kind:     resource.TreeEnvironment,
		Image:    s.Image,
		Packages: s.Packages,
		Audience: s.Audience,
		Building: s.Building,
	}
	if s.IsRoot {
		e.Kind = resource.RootEnvironment
	}
	for _, r := range s.Repos {
		e.Repos = append(e.Repos, resource.EnvironmentRepo(r))
	}
	if !s.BuiltAt.IsZero() {
		e.Base = &resource.Base{Built: s.BuiltAt.UTC(), Size: s.Size, SetupInThreads: s.SetupInThreads}
	}
	if last := s.Last; last != nil {
		e.LastBuild = &resource.Build{
			Began: last.BeganAt.UTC(), Ended: last.EndedAt.UTC(), Failure: last.Failure, Log: last.Log,
		}
	}
	return e
}
