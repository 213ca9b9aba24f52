package bwrap_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/holder"
	"parley/internal/workspace/sandbox/inside"
	"parley/test/sandboxtest"
)

// processBelow finds the one process that a server has started with a verb.
func processBelow(t *testing.T, server int, verb string) int {
	for _, pid := range inside.Descendants(server) {
		if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(argv), verb) {
			return pid
		}
	}
	t.Fatalf("nothing runs %s", verb)
	return 0
}

func TestBOX5TheLockOutlastsAServerThatIsKilled(t *testing.T) {
	// The test runs itself again as the server.
	if dir := os.Getenv("SERVED_DIR"); dir != "" {
		box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Dir: dir, Base: os.Getenv("SERVED_BASE")})
		sandboxtest.Started(t, box, change+"; echo; exec "+os.Getenv("SERVED_SLEEP"))
		fmt.Println("running")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	spec := sandbox.Spec{Dir: t.TempDir(), Base: newBase(t)}
	sleep := sandboxtest.NewSleep()
	server := exec.Command(os.Args[0], "-test.run=^TestBOX5TheLockOutlasts")
	server.Env = []string{
		"PATH=" + os.Getenv("PATH"), "SERVED_DIR=" + spec.Dir, "SERVED_BASE=" + spec.Base, "SERVED_SLEEP=" + string(sleep),
	}
	stdin, err := server.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := server.StdoutPipe()
	must(t, err, server.Start())
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "running\n" {
		t.Fatalf("the server said %q", line)
	}
	sandboxtest.Eventually(t, "it runs", sleep.Running)

	// A holder that is stopped stands for one that is slow to die.
	slow := processBelow(t, server.Process.Pid, holder.Verb)
	must(t, syscall.Kill(slow, syscall.SIGSTOP), server.Process.Kill())
	_ = server.Wait() // it was killed
	sandboxtest.Eventually(t, "the program ends with its server", func() bool { return !sleep.Running() })
	wantInUse(t, spec)
	must(t, syscall.Kill(slow, syscall.SIGCONT))
	want(t, sandboxtest.Open(t, boxes(t), spec), look, changed)
}

func TestBOX5ABoxWhoseHolderIsKilledEndsAndKeepsItsFiles(t *testing.T) {
	spec := sandbox.Spec{Dir: t.TempDir(), Base: newBase(t)}
	box := sandboxtest.Open(t, boxes(t), spec)
	sleep := sandboxtest.NewSleep()
	p, _ := sandboxtest.Started(t, box, change+"; echo; exec "+string(sleep))
	must(t, syscall.Kill(processBelow(t, os.Getpid(), holder.Verb), syscall.SIGKILL))
	if err := p.Wait(); err == nil {
		t.Error("the program succeeded")
	}
	sandboxtest.Eventually(t, "the program ends", func() bool { return !sleep.Running() })
	if _, err := box.Start(t.Context(), sandbox.Command{Program: "/bin/true"}); err == nil {
		t.Error("a program started")
	}
	wantFile(t, box, sandbox.Home, "rc", "mine\n")
	wantInUse(t, spec)
	must(t, box.Close())
	want(t, sandboxtest.Open(t, boxes(t), spec), look, changed)
}

func TestLIFE3BoxesOpenAgainAfterTheirStarterIsKilled(t *testing.T) {
	before := sandboxtest.Open(t, boxes(t), sandbox.Spec{Dir: t.TempDir()})
	starter := processBelow(t, os.Getpid(), holder.StarterVerb)
	must(t, syscall.Kill(starter, syscall.SIGKILL))
	var ended unix.Siginfo
	must(t, unix.Waitid(unix.P_PID, starter, &ended, unix.WEXITED|unix.WNOWAIT, nil))

	after := sandboxtest.Open(t, boxes(t), sandbox.Spec{Dir: t.TempDir()})
	for _, box := range []sandbox.Box{before, after} {
		sandboxtest.Started(t, box, "echo")
	}
}

func TestLIFE11NothingOfAnEarlierBoxSharesTheServersCgroupWhenMemoryIsLimited(t *testing.T) {
	s := boxes(t)
	must(t, sandboxtest.Open(t, s, sandbox.Spec{Dir: t.TempDir()}).Close())
	_ = s.LimitMemory() // whether this system allows a limit does not matter here
	if left := inside.Descendants(os.Getpid()); len(left) > 0 {
		t.Errorf("the server still has the processes %v", left)
	}
}
