package bwrap_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/test/sandboxtest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func boxes(t *testing.T) *bwrap.Sandbox {
	s, err := bwrap.New()
	must(t, err)
	return s
}

func TestBOX1BOX2BOX3TheContractHolds(t *testing.T) { sandboxtest.RunConfined(t, boxes(t)) }

func TestTURN9NothingInsideSpeaksOfTheHost(t *testing.T) {
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{})
	for script, want := range map[string]string{
		"id; uname -n; pwd": "uid=1000(agent) gid=1000(agent)",
		"cat /etc/passwd":   "agent:x:1000:1000:Agent:/agent/home:/bin/bash",
		"test -O /dev/null || test -O /usr/bin || echo none": "none",
		"echo /proc/[0-9]*": "/proc/1 /proc/",
		"grep CapEff /proc/self/status; grep NoNewPrivs /proc/self/status": "CapEff:\t0000000000000000\nNoNewPrivs:\t1",
	} {
		if got := sandboxtest.Shell(t, box, script); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
	const look = `ls -d /home /root /opt /run /sys /etc/shadow /etc/ssl/private /etc/resolv.conf 2>/dev/null
		ls /tmp; ls /proc | grep -c '^[0-9]'`
	if got := sandboxtest.Shell(t, box, look); got > "5" || len(got) != 1 {
		t.Errorf("it sees %q", got)
	}
}

func TestLIFE1TheProbeNamesTheCauseAndTheFix(t *testing.T) {
	must(t, boxes(t).Probe(t.Context(), t.TempDir()))

	path := t.TempDir()
	t.Setenv("PATH", path)
	if _, err := bwrap.New(); err == nil || !strings.Contains(err.Error(), "apt-get install bubblewrap") {
		t.Errorf("without bubblewrap: %v", err)
	}
	const refusing = "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1"
	must(t, os.WriteFile(filepath.Join(path, "bwrap"), []byte(refusing), 0o755))
	err := boxes(t).Probe(t.Context(), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "create new namespace; ") {
		t.Errorf("without namespaces: %v", err)
	}
}

// Root and other users take different ways into the sandbox, so as root the tests run again as another.
func TestAsAnOrdinaryUser(t *testing.T) { sandboxtest.AsOrdinaryUser(t, ".") }

func TestLIFE11ASandboxHasAProcessLimitOfItsOwn(t *testing.T) {
	const forks = `perl -e 'for (1..40) { $pid = fork; last unless defined $pid;
		unless ($pid) { close STDOUT; sleep 900 } $n++ } print $n'`
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Limits: sandbox.Limits{Processes: 30}})
	if n, _ := strconv.Atoi(sandboxtest.Shell(t, box, forks)); n < 10 || n >= 30 {
		t.Errorf("it started %d processes", n)
	}
}

// At one of these limits, the program takes the last place.
func TestLIFE11AProgramThatStartsAtTheProcessLimitIsSeenToItsEnd(t *testing.T) {
	command := sandbox.Command{Program: "/bin/bash", Inside: true, Args: []string{"-c", ": > began; exec sleep 0.4"}}
	for limit := 6; limit < 30; limit++ {
		box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Limits: sandbox.Limits{Processes: limit}})
		program, err := box.Start(t.Context(), command)
		if err == nil {
			err = program.Wait()
		}
		if names, _ := box.ListFolder(t.Context(), sandbox.Work, "."); len(names) == 0 {
			continue
		}
		if err != nil {
			t.Errorf("with a limit of %d: %v", limit, err)
		}
		return
	}
	t.Error("no limit was high enough")
}

func TestLIFE11ASandboxHasAMemoryLimit(t *testing.T) {
	s := boxes(t)
	if err := s.LimitMemory(); err != nil {
		t.Skipf("this system allows none: %v", err)
	}
	box := sandboxtest.Open(t, s, sandbox.Spec{Limits: sandbox.Limits{Memory: 200 << 20}})
	const allocate = `for mb in 20 400; do perl -e 'vec($x, $ARGV[0] << 20, 8) = 1' $mb 2>/dev/null; echo $?; done`
	if got := sandboxtest.Shell(t, box, allocate); got != "0\n137" {
		t.Errorf("got %q", got)
	}
}

func TestLIFE1TheScratchFoldersAreWritableAndTheAgentsRootIsNot(t *testing.T) {
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{})
	if got := sandboxtest.Shell(t, box, "touch /tmp/x /var/tmp/x /dev/shm/x && ! touch /agent/x && echo so"); got != "so" {
		t.Errorf("got %q", got)
	}
}

func TestBOX1TheOldestBubblewrapWillDo(t *testing.T) {
	old, err := filepath.Abs("../../../../.tools/bubblewrap-0.8/usr/bin")
	must(t, err)
	if _, err := os.Stat(old); err != nil {
		t.Skip("`make test-tools` installs bubblewrap 0.8, where apt has it")
	}
	t.Setenv("PATH", old+":"+os.Getenv("PATH"))
	t.Run("the probe", func(t *testing.T) { must(t, boxes(t).Probe(t.Context(), t.TempDir())) })
	t.Run("on a base", TestBOX4TheAgentCanNeitherUnmountNorReachTheLayers)
	t.Run("on a hostile image", TestBOX7AnImagesLinksLeadNowhereOnTheHost)
	t.Run("as an ordinary user", func(t *testing.T) { sandboxtest.AsOrdinaryUser(t, "BOX[5-7]|LIFE") })
}

func TestBOX1LIFE11TheProgramsOfABoxShareItsLimits(t *testing.T) {
	const forks = `perl -e '$| = 1; for (1..40) { $pid = fork; last unless defined $pid;
		unless ($pid) { sleep 900 } $n++ } print $n + 0, "\n"; sleep 900'`
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Limits: sandbox.Limits{Processes: 79}})
	_, first := sandboxtest.Started(t, box, forks)
	_, second := sandboxtest.Started(t, box, forks)
	if first != "40" || second == "40" {
		t.Errorf("they started %s and %s processes", first, second)
	}

	s := boxes(t)
	if err := s.LimitMemory(); err != nil {
		t.Skipf("this system allows no limit on memory: %v", err)
	}
	box = sandboxtest.Open(t, s, sandbox.Spec{Limits: sandbox.Limits{Memory: 100 << 20}})
	const allocate = `perl -e 'vec($x, 50 << 20, 8) = 1' 2>/dev/null; echo $?`
	want(t, box, allocate+"; head -c 30M /dev/zero | tee /var/tmp/a > /dev/shm/a", "0")
	want(t, box, "ls /var/tmp /dev/shm | grep -c '^a'; "+allocate, "2\n137")
}
