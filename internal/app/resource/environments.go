package resource

import (
	"strings"
	"time"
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
