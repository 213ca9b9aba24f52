package pgtest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func TestMain(m *testing.M) {
	defer Stop()
	m.Run()
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func TestEachDatabaseStartsEmpty(t *testing.T) {
	t.Parallel()
	for range 2 {
		if _, err := connect(t, URL(t)).Exec(t.Context(), "CREATE TABLE notes (body TEXT)"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestServerOpensNoPort(t *testing.T) {
	t.Parallel()
	var addresses string
	if err := connect(t, URL(t)).QueryRow(t.Context(), "SHOW listen_addresses").Scan(&addresses); err != nil {
		t.Fatal(err)
	}
	if addresses != "" {
		t.Errorf("the server listens on %q", addresses)
	}
}

func TestServerEndsWhenItsTestProcessIsKilled(t *testing.T) {
	if os.Getenv("PGTEST_VICTIM") != "" {
		URL(t)
		fmt.Println(shared.server.dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "PGTEST_VICTIM=1")
	stdin, _ := victim.StdinPipe()
	defer stdin.Close()
	stdout, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	dir, _ := bufio.NewReader(stdout).ReadString('\n')
	dir = strings.TrimSpace(dir)
	pidFile, err := os.ReadFile(filepath.Join(dir, "data", "postmaster.pid"))
	if err != nil {
		t.Fatal(err)
	}
	pid, _, _ := strings.Cut(string(pidFile), "\n")

	if err := victim.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = victim.Wait()

	awaitGone(t, dir)
	awaitGone(t, "/proc/"+pid+"/cwd") // a process that has ended has none, reaped or not
}

func awaitGone(t *testing.T, path string) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for time.Now().Before(deadline) {
		if _, err := os.Stat(path); os.IsNotExist(err) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Errorf("%s is still there", path)
}
