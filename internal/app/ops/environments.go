package ops

import (
	"context"
	"errors"
	"slices"

	"parley/internal/store"
	"parley/internal/workspace/environment"
)

// ListEnvironments lists the environments, without their logs.
func (s *Service) ListEnvironments(ctx context.Context, by Caller) (Environments, error) {
	all, err := s.environments(ctx, by)
	for _, e := range all {
		if e.LastBuild != nil {
			e.LastBuild.Log = ""
		}
	}
	return Environments{Environments: all}, err
}

// Environment gives one environment, with its last build's log.
func (s *Service) Environment(ctx context.Context, by Caller, id string) (Environment, error) {
	all, err := s.environments(ctx, by)
	if err != nil {
		return Environment{}, err
	}
	found := slices.IndexFunc(all, func(e Environment) bool { return e.ID == id })
	if found < 0 {
		return Environment{}, noEnvironment(id)
	}
	return all[found], nil
}

func noEnvironment(id string) error {
	return refuse(NotFound, "no environment has the id %q; `parley environments` lists them", id)
}

// RebuildEnvironment begins a build, unless one is running. It does not wait for the build's end.
func (s *Service) RebuildEnvironment(ctx context.Context, by Caller, id string) (Environment, error) {
	e, err := s.Environment(ctx, by, id)
	if err != nil {
		return Environment{}, err
	}
	err = s.Environments.Rebuild(ctx, e.ID)
	switch {
	case errors.Is(err, environment.ErrUnknown):
		return Environment{}, noEnvironment(id)
	case errors.Is(err, environment.ErrOtherMachine):
		return Environment{}, refuse(Conflict, "%v", err)
	case err != nil:
		return Environment{}, err
	}
	// The build goes on if the caller leaves, so its entry is written all the same.
	err = s.Store.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *store.Tx) error {
		return tx.Audit(ctx, by.audited(), store.Rebuilt, e.ID, e.Agent+"'s "+string(e.Kind))
	})
	e.Building = true
	return e, err
}

// environments is for admins, since it shows parts of the configuration and all that a setup script printed.
func (s *Service) environments(ctx context.Context, by Caller) ([]Environment, error) {
	if err := by.may(Administer); err != nil {
		return nil, err
	}
	statuses, err := s.Environments.List(ctx)
	if err != nil {
		return nil, err
	}
	all := []Environment{}
	for _, status := range statuses {
		all = append(all, DescribeEnvironment(status, s.Agents.Get().Handle(status.Agent)))
	}
	return all, nil
}

// DescribeEnvironment gives a status as people are shown it. It checks no access.
func DescribeEnvironment(s environment.Status, handle string) Environment {
	e := Environment{
		ID:       s.ID,
		Agent:    handle,
		Kind:     TreeEnvironment,
		Image:    s.Image,
		Packages: s.Packages,
		Audience: s.Audience,
		Building: s.Building,
	}
	if s.IsRoot {
		e.Kind = RootEnvironment
	}
	for _, r := range s.Repos {
		e.Repos = append(e.Repos, EnvironmentRepo(r))
	}
	if !s.BuiltAt.IsZero() {
		e.Base = &Base{Built: s.BuiltAt.UTC(), Size: s.Size, SetupInThreads: s.SetupInThreads}
	}
	if last := s.Last; last != nil {
		e.LastBuild = &Build{Began: last.BeganAt.UTC(), Ended: last.EndedAt.UTC(), Failure: last.Failure, Log: last.Log}
	}
	return e
}
