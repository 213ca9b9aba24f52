package environment

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// Status describes an environment to its owner.
type Status struct {
	ID    string
	Agent chat.AgentID
	// IsRoot is true for an image and its packages. Otherwise the environment is a tree: a checkout and its setup.
	IsRoot   bool
	Image    string
	Packages []string
	Repos    []RepoStatus
	// Audience is "" for the team's threads, and else names the threads that the tree is for.
	Audience string

	// BuiltAt is zero while there is no base. Size is what the base takes in the blob store.
	BuiltAt time.Time
	Size    int64
	// SetupInThreads is true if the base lacks what setup makes. The log says why.
	SetupInThreads bool
	// Building is true from when a build is asked for until it ends.
	Building bool
	// Last is nil until a build has ended.
	Last *Outcome
}

// RepoStatus is one repository of a tree. Branch and Commit are the base's.
type RepoStatus struct{ URL, Branch, Commit string }

// Outcome is a build that has ended. Its texts are masked.
type Outcome struct {
	BeganAt, EndedAt time.Time
	// Failure is empty if the build worked.
	Failure string
	Log     string
}

// List describes every environment. It uses only the manager's Store.
func (m *Manager) List(ctx context.Context) ([]Status, error) {
	rows, err := m.rows(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := m.Store.ListNodes(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]Status, len(rows))
	for i, r := range rows {
		all[i] = r.status()
		all[i].Building = r.isLive(nodes) && r.Stage != queued
		if r.Base == "" {
			continue
		}
		stored, err := m.Store.GetBase(ctx, r.Base)
		if err != nil && !store.NotFound(err) {
			return nil, err
		}
		all[i].Size = stored.Size
	}
	return all, nil
}

func (r row) status() Status {
	s := Status{ID: r.ID, Agent: r.Agent, BuiltAt: r.BuiltAt.Time}
	if !r.EndedAt.IsZero() {
		s.Last = &Outcome{BeganAt: r.BeganAt.Time, EndedAt: r.EndedAt.Time, Failure: r.Failure, Log: r.Log}
	}
	if root := r.subject.Root; root != nil {
		s.IsRoot = true
		s.Image = root.Image
		s.Packages = root.Packages
		return s
	}
	tree := r.subject.Tree
	for _, repo := range tree.Repos {
		tip := r.content.Tips[repo.URL]
		s.Repos = append(s.Repos, RepoStatus{URL: repo.URL, Branch: tip.Branch, Commit: tip.Commit})
	}
	s.SetupInThreads = r.Base != "" && r.content.Setup == ""
	if tree.Fork {
		s.Audience = "forks' pull requests"
	} else if tree.Outsiders {
		s.Audience = "threads that outsiders can read"
	}
	return s
}

var (
	// ErrUnknown means that no environment has an id.
	ErrUnknown = errors.New("there is no such environment")
	// ErrOtherMachine means that an environment is for nodes with another processor or sandbox.
	ErrOtherMachine = errors.New("that environment is for another kind of node; ask one of those")
)

// Rebuild has an environment built now, unless a build of it is running. It does not wait.
func (m *Manager) Rebuild(ctx context.Context, id string) error {
	r, err := m.read(ctx, id)
	if store.NotFound(err) {
		return ErrUnknown
	}
	if err != nil {
		return err
	}
	if r.subject.Machine != m.machine() {
		return ErrOtherMachine
	}
	return m.claim(ctx, r, buildJob{Wanted: true})
}
