// Package sandboxtest holds the contract suite for sandboxes, and ways to watch processes from a test.
package sandboxtest

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"parley/internal/workspace/sandbox"
)

// Open returns a box whose gateway answers with the request's line. It is closed with the test.
func Open(t *testing.T, s sandbox.Sandbox, spec sandbox.Spec) sandbox.Box {
	t.Helper()
	if spec.Dir == "" {
		spec.Dir = t.TempDir()
	}
	spec.Gateway = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "gateway: %s %s", r.Method, r.RequestURI)
	})
	box, err := s.Open(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	return box
}

func start(t *testing.T, box sandbox.Box, script string) sandbox.Process {
	t.Helper()
	cmd := sandbox.Command{Program: "/bin/bash", Inside: true, Args: []string{"-c", script}, Env: []string{"GIVEN=yes"}}
	p, err := box.Start(t.Context(), cmd)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Shell runs a script that must succeed, and returns its output.
func Shell(t *testing.T, box sandbox.Box, script string) string {
	t.Helper()
	p := start(t, box, script)
	out, _ := io.ReadAll(p.Stdout())
	if err := p.Wait(); err != nil {
		t.Fatalf("%s: %v, after %q", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// remote marks a sandbox whose boxes are on another machine.
type remote struct{ sandbox.Sandbox }

// RunRemote is Run for a sandbox whose boxes are a sandbox.Remote. Those open slowly, so the checks run in parallel.
func RunRemote(t *testing.T, s sandbox.Sandbox) { Run(t, remote{s}) }

func subtest(t *testing.T, s sandbox.Sandbox, name string, check func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		if _, isRemote := s.(remote); isRemote {
			t.Parallel()
		}
		check(t)
	})
}

// Run checks what every sandbox promises.
func Run(t *testing.T, s sandbox.Sandbox) {
	runFiles(t, s)
	runPrograms(t, s)
	runPorts(t, s)
	subtest(t, s, "LIFE-1 files last from one opening to the next", func(t *testing.T) {
		spec := sandbox.Spec{Dir: t.TempDir()}
		box := Open(t, s, spec)
		Shell(t, box, "echo tree > file; echo home > ~/file; chmod 0 .")
		box.Close()
		box = Open(t, s, spec)
		if got := Shell(t, box, "cat file ~/file"); got != "tree\nhome" {
			t.Errorf("got %q", got)
		}
		wantFile(t, box, sandbox.Work, "file", "tree\n")
	})

	subtest(t, s, "AUTH-3 the server's environment stays outside", func(t *testing.T) {
		// A parallel test may not call t.Setenv.
		must(t, os.Setenv("SERVER_SECRET", "swordfish"))
		defer os.Unsetenv("SERVER_SECRET")
		got := Shell(t, Open(t, s, sandbox.Spec{}), "env")
		if strings.Contains(got, "swordfish") || !strings.Contains(got, "GIVEN=yes") {
			t.Errorf("got %s", got)
		}
	})

	subtest(t, s, "LIFE-1 the gateway takes direct and proxied requests", func(t *testing.T) {
		box := Open(t, s, sandbox.Spec{})
		got := Shell(t, box, "curl -s "+box.GatewayURL()+"/model/x; curl -s http://docs.example/page")
		if got != "gateway: GET /model/xgateway: GET http://docs.example/page" {
			t.Errorf("got %q", got)
		}
	})

	subtest(t, s, "LIFE-11 a deleted file that is still open is counted", func(t *testing.T) {
		if _, isRemote := s.(remote); isRemote {
			t.Skip("the file is not on the server's disk")
		}
		box := Open(t, s, sandbox.Spec{})
		p := start(t, box, "(exec 3> gone; rm gone; head -c 1M /dev/zero >&3; echo; sleep 900) & read")
		if _, err := bufio.NewReader(p.Stdout()).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		if got := box.DeletedBytes(); got < 1<<20 {
			t.Errorf("got %d bytes", got)
		}
	})

	subtest(t, s, "a failure has the status and the end of stderr", func(t *testing.T) {
		box := Open(t, s, sandbox.Spec{})
		p := start(t, box, "read word; echo $word >&2; exit 7")
		fmt.Fprintln(p.Stdin(), "farewell")
		if err := p.Wait(); err == nil || err.Error() != "exit status 7: farewell" {
			t.Errorf("got %v", err)
		}
		_, err := box.Start(t.Context(), sandbox.Command{Program: "/no/such/program"})
		if err == nil || !strings.Contains(err.Error(), "/no/such/program") {
			t.Errorf("a missing program gave %v", err)
		}
	})

	subtest(t, s, "TURN-14 the first process ignores the signals that end its program", func(t *testing.T) {
		const script = `for name in TERM INT HUP QUIT; do
			kill -$name $PPID 2>/dev/null; perl -e 'kill $ARGV[0], $$; sleep 5' $name; echo $?; done`
		wantOutput(t, Open(t, s, sandbox.Spec{}), "ulimit -c 0; "+script, "143\n130\n129\n131")
	})

	subtest(t, s, "TURN-14 a long chain of processes ends whole", func(t *testing.T) {
		box := Open(t, s, sandbox.Spec{})
		sleep := NewSleep()
		p := start(t, box, fmt.Sprintf(`perl -e 'for (1..200) { if (fork) { wait; exit } } exec @ARGV' %s`, sleep))
		Eventually(t, "it runs", sleep.Running)
		p.Kill()
		if sleep.Running() {
			t.Error("it is still running")
		}
	})
	for name, end := range map[string]func(sandbox.Box, sandbox.Process){
		"the program": func(_ sandbox.Box, p sandbox.Process) { p.Stdin().Close(); _ = p.Wait() },
		"a kill":      func(_ sandbox.Box, p sandbox.Process) { p.Kill() },
		"the box":     func(b sandbox.Box, _ sandbox.Process) { b.Close() },
	} {
		subtest(t, s, "TURN-14 detached processes end with "+name, func(t *testing.T) {
			box := Open(t, s, sandbox.Spec{})
			sleep := NewSleep()
			p := start(t, box, fmt.Sprintf("(setsid nohup %s &>/dev/null &); echo; read", sleep))
			if _, err := bufio.NewReader(p.Stdout()).ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			Eventually(t, "it runs", sleep.Running)
			end(box, p)
			if sleep.Running() {
				t.Error("it is still running")
			}
		})
	}
}
