package sandboxtest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/internal/workspace/sandbox"
)

// runPrograms checks what a box's programs are given, and what they share.
func runPrograms(t *testing.T, s sandbox.Sandbox) {
	for name, check := range map[string]func(*testing.T, sandbox.Box){
		"BOX-1 programs share localhost, scratch space and the gateway": shareAMachine,
		"BOX-1 ended programs leave no descriptor in the server":        leaveNoDescriptors,
		"BOX-2 a program gets SIGTERM and time to act on it":            terminatesGently,
		"BOX-2 a program that ignores SIGTERM is killed":                terminatesInTheEnd,
		"BOX-2 a lingering program lasts as long as its descendants":    lingers,
		"BOX-2 a program starts in a folder of the working tree":        startsInAFolder,
		"BOX-3 a later value replaces an earlier one":                   replacesVariables,
		"BOX-3 variables reach only the program":                        keepsVariablesInside,
		"BOX-3 a variable that no program can take is named":            refusesBadVariables,
	} {
		subtest(t, s, name, func(t *testing.T) { check(t, Open(t, s, sandbox.Spec{})) })
	}
}

// Started runs a script, and returns the first line of its output while the script goes on.
func Started(t *testing.T, box sandbox.Box, script string) (sandbox.Process, string) {
	t.Helper()
	p := start(t, box, script)
	line, err := bufio.NewReader(p.Stdout()).ReadString('\n')
	if err != nil {
		t.Fatalf("%s: %v", script, p.Wait())
	}
	return p, strings.TrimSpace(line)
}

func shareAMachine(t *testing.T, box sandbox.Box) {
	const service = `echo shared > $TMPDIR/file; exec perl -MIO::Socket::INET -e '$| = 1;
		$l = IO::Socket::INET->new(Listen => 5, LocalAddr => "127.0.0.1") or die; print $l->sockport, "\n";
		while ($c = $l->accept) { print $c "served\n"; close $c }'`
	server, port := Started(t, box, service)
	client := fmt.Sprintf("cat $TMPDIR/file - < /dev/tcp/127.0.0.1/%s; curl -s %s/x", port, box.GatewayURL())
	// The end of one program takes nothing from the others.
	for range 2 {
		wantOutput(t, box, client, "shared\nserved\ngateway: GET /x")
	}
	server.Kill()
	wantOutput(t, box, ": < /dev/tcp/127.0.0.1/"+port+" || cat $TMPDIR/file", "shared")
}

func leaveNoDescriptors(t *testing.T, box sandbox.Box) {
	if _, isRemote := box.(sandbox.Remote); isRemote {
		t.Skip("the count would be that of the tests beside this one")
	}
	count := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(open)
	}
	const programs = 10
	before := count()
	for range programs {
		Shell(t, box, "true")
	}
	if grown := count() - before; grown >= programs {
		t.Errorf("the server has %d more", grown)
	}
}

func terminatesGently(t *testing.T, box sandbox.Box) {
	// The shell dies of the signal at once, and the service below it takes its time.
	const service = `perl -e '$| = 1; $SIG{TERM} = sub { select undef, undef, undef, 0.1; mkdir "clean"; exit };
		print "\n"; sleep 900'; true`
	p, _ := Started(t, box, service)
	p.Terminate(time.Hour)
	wantOutput(t, box, "ls", "clean")
	p.Terminate(time.Hour)
}

func terminatesInTheEnd(t *testing.T, box sandbox.Box) {
	sleep := NewSleep()
	p := start(t, box, "trap '' TERM; exec "+string(sleep))
	Eventually(t, "it runs", sleep.Running)
	p.Terminate(10 * time.Millisecond)
	if sleep.Running() {
		t.Error("it is still running")
	}
}

func lingers(t *testing.T, box sandbox.Box) {
	const daemon = "(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; sleep 0.05; echo outlasted) &"
	cmd := sandbox.Command{Program: "/bin/bash", Args: []string{"-c", daemon}, Linger: true}
	if got := output(t, box, cmd); got != "outlasted" {
		t.Errorf("got %q", got)
	}
	cmd.Args = []string{"-c", "sleep 900 & exit 3"}
	p, err := box.Start(t.Context(), cmd)
	must(t, err)
	if err := p.Wait(); err == nil {
		t.Error("a failure was lost")
	}
}

func output(t *testing.T, box sandbox.Box, cmd sandbox.Command) string {
	t.Helper()
	p, err := box.Start(t.Context(), cmd)
	must(t, err)
	out, _ := io.ReadAll(p.Stdout())
	must(t, p.Wait())
	return strings.TrimSpace(string(out))
}

func startsInAFolder(t *testing.T, box sandbox.Box) {
	must(t, box.MakeFolder(t.Context(), sandbox.Work, "a/b c"))
	if got := output(t, box, sandbox.Command{Program: "/bin/pwd", Dir: "a/b c"}); got != box.Inside().Work+"/a/b c" {
		t.Errorf("got %q", got)
	}
	for _, dir := range []string{"missing", "../home", "/usr"} {
		_, err := box.Start(t.Context(), sandbox.Command{Program: "/bin/pwd", Dir: dir})
		if err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func replacesVariables(t *testing.T, box sandbox.Box) {
	box.Setenv("A=1", "B=1", "PATH=/nowhere")
	box.Setenv("A=2=3")
	// Together the values are more than a socket takes at once.
	large := strings.Repeat("x", 100<<10)
	box.Setenv("L1="+large, "L2="+large, "L3="+large)
	cmd := sandbox.Command{Program: "/usr/bin/printenv", Args: []string{"A", "B", "PATH", "L3"}, Env: []string{"B=\n"}}
	if got := output(t, box, cmd); got != "2=3\n\n\n/nowhere\n"+large {
		t.Errorf("got %.100q", got)
	}
	if got := box.Getenv("A") + box.Getenv("B") + box.Getenv("HOME"); got != "2=31"+box.Inside().Home {
		t.Errorf("Getenv gave %q", got)
	}
}

func keepsVariablesInside(t *testing.T, box sandbox.Box) {
	secret := "SECRET=" + string(NewSleep())
	box.Setenv(secret)
	Started(t, box, "echo; read")
	var holders []string
	for _, file := range []string{"environ", "cmdline"} {
		paths, _ := filepath.Glob("/proc/[0-9]*/" + file)
		for _, path := range paths {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), secret) {
				name, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "comm"))
				holders = append(holders, strings.TrimSpace(string(name))+" "+file)
			}
		}
	}
	if got := strings.Join(holders, ", "); got != "bash environ" {
		t.Errorf("the secret is in: %s", got)
	}
}

func refusesBadVariables(t *testing.T, box sandbox.Box) {
	for _, value := range []string{"swordfish\x00", strings.Repeat("swordfish", 20<<10)} {
		_, err := box.Start(t.Context(), sandbox.Command{Program: "/bin/true", Env: []string{"BAD=" + value}})
		if err == nil || !strings.Contains(err.Error(), `"BAD"`) || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("got %.200v", err)
		}
	}
}
