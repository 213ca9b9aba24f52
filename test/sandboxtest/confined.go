package sandboxtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/lib/unixsock"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

// Confining is a sandbox that keeps agents in.
type Confining interface {
	sandbox.Sandbox
	Hide(paths ...string)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve is a shell function that answers one request at a port, in the background, and returns once it listens.
const serve = `serve() { read < <(perl -MIO::Socket::INET -e '$| = 1;
	$l = IO::Socket::INET->new(Listen => 1, LocalPort => $ARGV[0], ReuseAddr => 1) or die; print "\n";
	$c = $l->accept; 1 while <$c> ne "\r\n"; print $c "HTTP/1.0 200 OK\r\n\r\nserved"' $1); }
`

// RunConfined is Run, and the checks that a sandbox must pass to be chosen without being asked for.
func RunConfined(t *testing.T, s Confining) {
	Run(t, s)
	t.Run("LIFE-1 it passes the probe", func(t *testing.T) { must(t, box.Probe(t.Context(), s, t.TempDir())) })
	t.Run("LIFE-1 TURN-9 the host and other conversations are out of reach", func(t *testing.T) { outOfReach(t, s) })
	t.Run("LIFE-1 ordinary tools work", func(t *testing.T) {
		got := Shell(t, Open(t, s, sandbox.Spec{}), serve+`set -e
			git init -q .; echo 'int main() { return 0; }' > a.c; git add .
			git -c user.name=a -c user.email=a@example.com commit -qm one
			cc a.c -o $TMPDIR/a; $TMPDIR/a; awk 'BEGIN {}'; ln -s a.c link; chmod 751 a.c
			touch -hd @1000 a.c link; tar -c a.c link | tar -xC ~
			stat -c '%a %Y' ~/a.c; whoami; grep -c Name /proc/self/status; sleep 9 & tr -d '\0' < /proc/$$/comm
			perl -MIO::Socket::UNIX -e '$l = IO::Socket::UNIX->new(Listen => 1, Local => "s") or die;
				IO::Socket::UNIX->new("s") or die'
			serve 18000; curl -s http://localhost:18000`)
		if got != "751 1000\nagent\n1\nbash\nserved" {
			t.Errorf("got %q", got)
		}
	})
	t.Run("BOX-4 history is beside the working tree, and read-only", func(t *testing.T) {
		spec := sandbox.Spec{Dir: t.TempDir()}
		pack := filepath.Join(spec.HistoryFolder(), "pack")
		must(t, os.Mkdir(spec.HistoryFolder(), 0o755))
		must(t, os.WriteFile(pack, []byte("base"), 0o644))
		must(t, os.Chmod(pack, 0o666))
		wantOutput(t, Open(t, s, spec), "cd ../history; ! touch pack && ! echo more >> pack && cat pack", "base")
	})
	t.Run("BOX-8 TURN-9 of /etc, only what programs need can be read", func(t *testing.T) {
		b := Open(t, s, sandbox.Spec{})
		private := strings.Join(box.System().Withheld, " ") + " /etc/{shadow,hostname,machine-id,resolv.conf,gitconfig}"
		wantOutput(t, b, "grep -rhs . "+private+" /etc/ssh /etc/apt | grep -vc '^<settings/>$' || true", "0")
		wantOutput(t, b, "ls /etc/ssl/certs | grep -x ca-certificates.crt; grep -c ^ID= /etc/os-release",
			"ca-certificates.crt\n1")
	})
	t.Run("LIFE-1 mounts are read-only and hide Parley's own files", func(t *testing.T) {
		tools := t.TempDir()
		at := func(name string) string { return filepath.Join(tools, name) }
		must(t, os.Chmod(tools, 0o777))
		must(t, os.Mkdir(at("bin"), 0o755))
		must(t, os.Mkdir(at("data"), 0o755))
		must(t, os.Symlink("data", at("link")))
		must(t, os.WriteFile(at("bin/greet"), []byte("#!/bin/sh\necho hello"), 0o755))
		must(t, os.WriteFile(at("data/db"), []byte("secret"), 0o644))
		must(t, os.WriteFile(at("parley.yaml"), []byte("secret"), 0o644))
		s.Hide(at("data"), at("parley.yaml"))
		script := "greet; cd " + tools + `; cat data/db link/db parley.yaml
			! touch x && ! chmod 777 bin/greet && ! chmod 777 /dev/stdin < bin/greet`
		if got := Shell(t, Open(t, s, sandbox.Spec{Mounts: []string{tools}}), script); got != "hello" {
			t.Errorf("got %q", got)
		}
	})
}

func outOfReach(t *testing.T, s sandbox.Sandbox) {
	spec := sandbox.Spec{Dir: t.TempDir()}
	other := Open(t, s, spec)
	sleep := NewSleep()
	start(t, other, serve+"echo theirs > file; serve 18001; exec "+string(sleep))
	Eventually(t, "the other conversation runs", sleep.Running)
	theirs := filepath.Join(spec.HostFolders().Work, "file")

	// The test's own listeners stand for the host's. One is on every address, as a server's often is.
	socket := filepath.Join(spec.HostFolders().Home, "s")
	local, err := unixsock.Listen(socket)
	must(t, err)
	defer local.Close()
	everywhere, err := net.Listen("tcp4", ":0")
	must(t, err)
	defer everywhere.Close()
	port := everywhere.Addr().(*net.TCPAddr).Port
	b := Open(t, s, sandbox.Spec{})
	server := os.Getpid()
	for _, script := range []string{
		"cat " + theirs,
		"cat file",
		"ls " + filepath.Dir(theirs),
		"chmod 777 " + theirs,
		"touch -c " + theirs + " && test -e " + theirs,
		"ln " + theirs + " hard",
		"perl -e 'sysopen(F, $ARGV[0], 3) or die' " + theirs,
		"ln -s " + theirs + " soft && chmod 777 soft",
		"touch /usr/x",
		"touch /x",
		"touch /etc/passwd",
		"touch " + b.Inside().Turn + "/x",
		"grep root /etc/passwd",
		"cat /proc/$PPID/environ",
		fmt.Sprintf("cat /proc/%d/cmdline", server),
		"grep -aq '90[0]\\.' /proc/[0-9]*/cmdline",
		fmt.Sprintf("kill -0 %d", server),
		fmt.Sprintf("prlimit --pid %d", server),
		fmt.Sprintf(": < /dev/tcp/127.0.0.1/%d", port),
		fmt.Sprintf("serve %d; curl -s localhost:%[1]d; sleep 0.1; : < /dev/tcp/127.0.0.1/%[1]d", port),
		": < /dev/tcp/127.0.0.1/18001",
		fmt.Sprintf(`cd %s && perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new("s") or die'`, filepath.Dir(socket)),
	} {
		if got := Shell(t, b, serve+"if "+script+"; then echo succeeded; fi"); strings.Contains(got, "succeeded") {
			t.Errorf("%s: %s", script, got)
		}
	}
}
