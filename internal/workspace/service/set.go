// Package service runs the programs that an agent needs beside it, such as a database, in the agent's sandbox.
package service

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"

	"parley/internal/domain/recipe"
	"parley/internal/workspace/sandbox"
)

// Failure says why a service cannot be used. Cause and Log hold the service's own output, and are not masked.
type Failure struct {
	Name string
	// Cause ends a sentence that begins with the service's name, such as "was not ready within 1m0s".
	Cause string
	// Log is the end of what the service has printed.
	Log string
	// Repeated is true if the previous Ensure reported this service too.
	Repeated bool
}

// Set is the services of one box. It is safe for concurrent use, and a call waits for the one before it.
type Set struct {
	box sandbox.Box

	mu       sync.Mutex
	services map[string]*service
}

// New returns a set that runs nothing yet.
func New(box sandbox.Box) *Set { return &Set{box: box, services: map[string]*service{}} }

// LogPath gives a service's log as the box's programs see it.
func (s *Set) LogPath(name string) string {
	return path.Join(s.box.Inside().Scratch, "services", name+".log")
}

// Ensure makes the wanted services the ones that run, and waits until each is ready or has failed. If ctx ends first,
// the services go on starting, and the next call waits for them.
func (s *Set) Ensure(ctx context.Context, wanted []recipe.Service) (failures []Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// These go first, since one may hold a port that another needs.
	s.stopAllBut(wanted)

	results := make([]*Failure, len(wanted))
	var starting sync.WaitGroup
	for i, definition := range wanted {
		one := s.services[definition.Name]
		if one == nil {
			one = &service{Service: definition, box: s.box, logPath: s.LogPath(definition.Name)}
			s.services[definition.Name] = one
		}
		if !one.usable() {
			starting.Go(func() { results[i] = one.ensure(ctx) })
		}
	}
	starting.Wait()
	for _, failure := range results {
		if failure != nil {
			failures = append(failures, *failure)
		}
	}
	return failures
}

// Stop asks every service to end, and kills those that have not after a few seconds.
func (s *Set) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopAllBut(nil)
}

func (s *Set) stopAllBut(kept []recipe.Service) {
	var stopping sync.WaitGroup
	maps.DeleteFunc(s.services, func(_ string, one *service) bool {
		if slices.Contains(kept, one.Service) {
			return false
		}
		stopping.Go(one.stop)
		return true
	})
	stopping.Wait()
}
