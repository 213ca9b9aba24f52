package bwrap_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/runtime/pinned"
	"parley/internal/workspace/sandbox"
	"parley/test/runtimetest"
	"parley/test/sandboxtest"
)

// newRoot returns a folder that a script has filled, or skips in a build that can have no root.
func newRoot(t *testing.T, script string) string {
	err := boxes(t).ProbeRoot(t.Context(), t.TempDir())
	if err != nil && strings.Contains(err.Error(), "linked dynamically") {
		t.Skip(err)
	}
	must(t, err)
	dir := filepath.Join(awkward(t), "root")
	onHost(t, "/", "umask 022; mkdir '"+dir+"'; cd '"+dir+"'; "+script)
	return dir
}

// smallImage makes an image with glibc and three programs, which are in folders of its own choosing.
const smallImage = `mkdir -p usr/bin usr/lib usr/lib64 opt/tools etc
	for top in bin lib lib64; do ln -s usr/$top $top; done
	cp /bin/bash usr/bin; cp /bin/cat /usr/bin/id opt/tools
	for library in $(ldd /bin/bash /usr/bin/id | grep -o '/lib[^ :]*' | sort -u); do
		mkdir -p .${library%/*}; cp $library .$library
		for name in m.so.6 dl.so.2 pthread.so.0 rt.so.1; do
			[ ${library##*/} != libc.so.6 ] || cp ${library%/*}/lib$name .${library%/*}
		done
	done
	`

var imageEnv = []string{
	"PATH=/opt/tools:/bin", "GREETING=hello", "HOME=/root", "https_proxy=http://other", "ALL_PROXY=socks5://other",
}

func TestBOX7AnImageTakesThePlaceOfTheHostsFolders(t *testing.T) {
	root := sandbox.Root{Env: imageEnv, Dir: newRoot(t, smallImage+`
		printf 'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\npostgres:x:70:70:::' > etc/passwd
		echo 'PATH=/from/profile; PROFILE=read' > etc/profile`)}
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Root: root, Mounts: []string{"/usr/share/perl"}})
	want(t, box, "echo /usr/bin/* /usr/share/* /etc/fonts*", "/usr/bin/bash /usr/share/perl /etc/fonts*")
	want(t, box, "echo $(id -un) $(id -gn) $(id -u postgres) $(id -u root)", "agent agent 70 0")
	want(t, box, "echo $GREETING $HOME $https_proxy $ALL_PROXY", "hello /agent/home "+box.GatewayURL())
	want(t, box, `bash -lc 'echo $PROFILE $PATH'`,
		"read /usr/share/perl/bin:/opt/tools:/bin:/agent/home/.local/bin:/from/profile")
	want(t, box, "for f in /x /opt/tools/cat /etc/passwd /tmp/x x; do echo > $f && echo $f; done", "/tmp/x\nx")
	if _, err := box.Start(t.Context(), sandbox.Command{Program: "/bin/ls", Inside: true}); err == nil {
		t.Error("the host's ls was started")
	}
}

func TestBOX7AnImagesLinksLeadNowhereOnTheHost(t *testing.T) {
	host := t.TempDir()
	must(t, os.WriteFile(filepath.Join(host, "passwd"), []byte("secret:x:5:5:::\n"), 0o644), os.Chmod(host, 0o777))
	// Bubblewrap has the host's files at /oldroot while it mounts.
	for _, target := range []string{host, "/oldroot" + host, strings.Repeat("../", 20) + host} {
		links := "rmdir etc; for name in etc tmp var agent proc dev; do ln -s " + target + " $name; done; ln -s " +
			target + " usr/share"
		root := sandbox.Root{Env: imageEnv, Dir: newRoot(t, smallImage+links)}
		box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Root: root, Mounts: []string{"/usr/share/perl"}})
		want(t, box, "echo > /tmp/a; echo > /var/tmp/b; echo > c; echo /usr/share/*; cat /etc/passwd",
			"/usr/share/perl\nagent:x:1000:1000:Agent:/agent/home:/bin/bash")
	}
	root := sandbox.Root{Env: imageEnv, Dir: newRoot(t, smallImage+"mkfifo etc/group; ln -s "+host+"/passwd etc")}
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Root: root})
	want(t, box, "cat /etc/group /etc/passwd", "agent:x:1000:\nagent:x:1000:1000:Agent:/agent/home:/bin/bash")
	if got := onHost(t, host, "ls -A; cat passwd"); got != "passwd\nsecret:x:5:5:::" {
		t.Errorf("the host's folder holds %q", got)
	}
}

func TestBOX7ThePinnedRuntimesRunOnAnImage(t *testing.T) {
	if _, err := os.Stat("root_test.go"); err != nil {
		t.Skip("the run as an ordinary user is outside the project's folder")
	}
	root := sandbox.Root{Env: imageEnv, Dir: newRoot(t, smallImage)}
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Root: root})
	for _, release := range []pinned.Release{claude.Release, codex.Release} {
		program := runtimetest.Program(t, release)
		p, err := box.Start(t.Context(), sandbox.Command{Program: program, Args: []string{"--version"}})
		must(t, err)
		version, _ := io.ReadAll(p.Stdout())
		if err := p.Wait(); err != nil || !bytes.ContainsAny(version, "0123456789") {
			t.Errorf("%s: %q, %v", program, version, err)
		}
	}
}

func TestBOX7PackagesLieAboveTheHostsFolders(t *testing.T) {
	host := t.TempDir()
	root := sandbox.Root{OverHost: true, Dir: newRoot(t, `mkdir -p usr/bin etc/alternatives etc/tool opt/tool
		printf '#!/bin/sh\ncat /etc/tool/a /opt/tool/a' > usr/bin/tool; chmod 755 usr/bin/tool
		echo a | tee etc/tool/a opt/tool/a etc/os-release; ln -s /usr/bin/tool etc/alternatives/tool
		ln -s `+host+` usr/include; ln -s `+host+` etc/ssl`)}
	s := boxes(t)
	s.Hide("/usr/include/stdlib.h", "/usr/bin/tac")
	box := sandboxtest.Open(t, s, sandbox.Spec{Root: root})
	want(t, box, "/bin/tool; /etc/alternatives/tool; cat /etc/os-release; awk 'BEGIN { print 1 }'", "a\na\na\na\na\n1")
	want(t, box, "ls /usr/include/ /etc/ssl/ /etc/shadow; touch /usr/bin/x || cat /usr/bin/tac || echo no", "no")
	if got := onHost(t, host, "ls -A"); got != "" {
		t.Errorf("the host's folder holds %q", got)
	}
}

func TestBOX8TheHostsProgramsFindTheirConfiguration(t *testing.T) {
	t.Parallel()
	const screenshot = `chromium --headless --screenshot=shot.png --window-size=200,100 'data:text/html,Hello' >&2
		head -c 4 shot.png | tail -c 3`
	for program, check := range map[string]struct{ script, want string }{
		"chromium": {screenshot, "PNG"},
		"mvn":      {"mvn -B -v | grep -o 'Apache Maven'", "Apache Maven"},
		"fc-match": {"fc-match sans 2>&1 | grep -ci error; fc-match sans | grep -c .", "0\n1"},
		"psql":     {"psql --version | cut -d ' ' -f 1", "psql"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath("/usr/bin/" + program); err != nil {
				t.Skip(err)
			}
			want(t, sandboxtest.Open(t, boxes(t), sandbox.Spec{}), check.script, check.want)
		})
	}
}
