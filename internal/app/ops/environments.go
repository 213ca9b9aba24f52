package ops

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"parley/internal/store"
	"parley/internal/workspace/environment"
)

// EnvironmentKind says which part of a workspace an environment is.
type EnvironmentKind string

const (
	// RootEnvironment is an image and its packages.
	RootEnvironment EnvironmentKind = "root"
	// TreeEnvironment is a checkout and what its setup made.
	TreeEnvironment EnvironmentKind = "tree"
)

// Environment is something that is built ahead for an agent's threads.
type Environment struct {
	ID       string            `json:"id"`
	Agent    string            `json:"agent"`
	Kind     EnvironmentKind   `json:"kind" enum:"root,tree"`
	Image    string            `json:"image,omitempty"`
	Packages []string          `json:"packages,omitempty"`
	Repos    []EnvironmentRepo `json:"repos,omitempty"`
	Audience string            `json:"audience,omitempty" doc:"The threads that it is for, unless those are the team's."`

	Base      *Base  `json:"base,omitempty" doc:"What threads start from. It is absent until a build has left one."`
	Building  bool   `json:"building"`
	LastBuild *Build `json:"last_build,omitempty" doc:"The last build that has ended."`
}

// EnvironmentRepo is one repository of a tree.
type EnvironmentRepo struct {
	URL    string `json:"url"`
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty" doc:"The commit that the base has."`
}

// Base is what an environment's last good build made.
type Base struct {
	Built          time.Time `json:"built"`
	Size           int64     `json:"size" doc:"In bytes, in the snapshot store."`
	SetupInThreads bool      `json:"setup_in_threads" doc:"The base lacks what setup makes, so each thread runs it."`
}

// Build is a build that has ended. Secrets are masked in its texts.
type Build struct {
	Began   time.Time `json:"began"`
	Ended   time.Time `json:"ended"`
	Failure string    `json:"failure,omitempty"`
	Log     string    `json:"log,omitempty" doc:"A list of environments leaves it out."`
}

// Environments is the list of environments.
type Environments struct {
	Environments []Environment `json:"environments" nullable:"false"`
}

// Failed reports whether the last build failed.
func (e Environment) Failed() bool { return e.LastBuild != nil && e.LastBuild.Failure != "" }

// State is "building", "failed", "ready" or "not built".
func (e Environment) State() string {
	switch {
	case e.Building:
		return "building"
	case e.Failed():
		return "failed"
	case e.Base != nil:
		return "ready"
	}
	return "not built"
}

// MadeOf says in one line what is built.
func (e Environment) MadeOf() string {
	var parts []string
	if e.Image != "" {
		parts = append(parts, e.Image)
	}
	parts = append(parts, e.Packages...)
	for _, r := range e.Repos {
		parts = append(parts, r.URL)
	}
	if len(parts) == 0 {
		parts = []string{"setup"}
	}
	if e.Audience != "" {
		parts = append(parts, "for "+e.Audience)
	}
	return strings.Join(parts, ", ")
}

// Meanwhile says what becomes of new threads while an environment's builds fail.
func (e Environment) Meanwhile() string {
	if e.Base != nil {
		return "New threads start from the last good base."
	}
	return "There is no earlier base for new threads to start from."
}

// Took is how long the build ran, to a tenth of a second.
func (b Build) Took() time.Duration { return b.Ended.Sub(b.Began).Round(100 * time.Millisecond) }

// ListEnvironments lists the environments, without their logs.
func (s *Service) ListEnvironments(ctx context.Context, by Caller) (Environments, error) {
	all, err := s.environments(ctx, by)
	for _, e := range all {
		if e.LastBuild != nil {
			e.LastBuild.Log = ""
		}
	}
	return Environments{all}, err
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
