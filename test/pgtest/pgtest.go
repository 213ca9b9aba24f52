// Package pgtest gives tests empty databases on a real PostgreSQL server of their own.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// shared is the one server of this test process.
var shared struct {
	sync.Mutex
	server    *server
	err       error
	databases int
}

// URL returns a fresh, empty database that is dropped when the test ends.
// The first call starts the server. It is safe for parallel tests.
func URL(t testing.TB) string {
	t.Helper()
	s, name, err := reserve()
	if err != nil {
		t.Fatalf("start PostgreSQL: %v", err)
	}
	if err := execute(s, "CREATE DATABASE "+name); err != nil {
		t.Fatalf("create a test database: %v", err)
	}
	t.Cleanup(func() {
		if err := execute(s, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("drop the test database: %v", err)
		}
	})
	return s.url(name)
}

// Lasting returns a fresh, empty database that lasts until Stop.
func Lasting() (url string, _ error) {
	s, name, err := reserve()
	if err != nil {
		return "", err
	}
	return s.url(name), execute(s, "CREATE DATABASE "+name)
}

// PID is the running server's first process, which has the others below it.
func PID() (pid int, _ error) {
	text, err := os.ReadFile(filepath.Join(shared.server.dir, "data", "postmaster.pid"))
	if err != nil {
		return 0, err
	}
	_, err = fmt.Sscan(string(text), &pid)
	return pid, err
}

// Stop ends the server, if one was started, and waits until its files are gone. Call it from TestMain.
// Without it the same happens a moment after the test process ends, however it ends.
func Stop() {
	shared.Lock()
	defer shared.Unlock()
	if shared.server != nil {
		shared.server.stop()
		shared.server = nil
	}
}

func reserve() (s *server, database string, err error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil && shared.err == nil {
		shared.server, shared.err = start()
	}
	shared.databases++
	return shared.server, fmt.Sprintf("test_%d", shared.databases), shared.err
}

func execute(s *server, statement string) error {
	ctx := context.Background() // a test's own context has ended by the time it cleans up
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
