package giteatest

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"
)

// Shared is one server for all of a package's tests. It starts when the first of them asks for it.
type Shared struct {
	once     sync.Once
	server   *Server
	cleanups []func()
}

// Server gives the server, whose helpers fail this test.
func (s *Shared) Server(t testing.TB) *Server {
	t.Helper()
	find(t)
	s.once.Do(func() { s.server = Start(lasting{TB: t, shared: s}, Options{}) })
	if s.server == nil {
		t.Fatal("Gitea did not start")
	}
	own := *s.server
	own.t = t
	return &own
}

// Stop is for TestMain, once the tests have run.
func (s *Shared) Stop() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// lasting is a test whose folders and processes outlive it.
type lasting struct {
	testing.TB
	shared *Shared
}

func (l lasting) Cleanup(f func())       { l.shared.cleanups = append(l.shared.cleanups, f) }
func (lasting) Context() context.Context { return context.Background() }

// Failed keeps the server's log from being written to a test that has ended.
func (lasting) Failed() bool { return false }

func (l lasting) TempDir() string {
	dir, err := os.MkdirTemp("", "giteatest-")
	must(l.TB, err)
	l.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
