package kubernetes

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"

	"parley/internal/workspace/image"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
	"parley/test/kubetest"
	"parley/test/sandboxtest"
)

// baseScript makes a checkout whose index is fresh, as a build leaves it.
const baseScript = `mkdir work home history; echo objects > history/pack; echo home > home/file; cd work
	mkdir -p src/deep; echo kept > src/deep/kept; echo old > changed; : > gone; ln -s src link; chmod 750 src changed
	touch -d '2020-02-02 02:02:02.123456789' src/deep/kept changed gone; touch -h -d 2020-02-02 link
	git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first
	git config core.checkStat minimal; git config core.trustctime false`

// listing has all that a box's files are to keep.
const listing = `find . ../home -mindepth 1 -name .git -prune -o -printf '%p %y %m %u %T@ %l\n' | sort
	cat ../history/pack ../home/file changed`

func layOnNewBase(t *testing.T) sandbox.Spec {
	spec := sandbox.Spec{Base: t.TempDir(), Dir: t.TempDir(), Limits: sandbox.Limits{Disk: 20 << 20}}
	script := exec.Command("bash", "-ec", baseScript)
	script.Dir = spec.Base
	script.Env = []string{"PATH=/usr/bin:/bin"}
	kubetest.Output(t, script)
	on := snapshot.Base{ID: "one", Dir: spec.Base, Overlay: true}
	must(t, snapshot.Tree{Dir: spec.Dir}.Lay(t.Context(), on, 0))
	return spec
}

func TestPOD10ANodeKeepsABaseInAnImage(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	var err error
	repository := s.cluster.Registry + "/" + s.options.Namespace
	s.options.Bases, err = image.NewBases(repository, s.options.Image, authn.NewMultiKeychain())
	must(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	s.options.Log = slog.New(slog.NewTextHandler(log, nil))
	awaitLog := func(text string, times int) {
		kubetest.Eventually(t, "the log has "+text, func() bool {
			logged, _ := os.ReadFile(log.Name())
			return strings.Count(string(logged), text) >= times
		})
	}
	spec := layOnNewBase(t)

	// The first Pod is sent its base, and so is one whose image is gone from the registry.
	pods := s.sandbox()
	box := sandboxtest.Open(t, pods, spec)
	sandboxtest.Shell(t, box, "echo first > ~/file; rm gone")
	sent := sandboxtest.Shell(t, box, listing)
	must(t, box.Close())
	awaitLog("a base has its image", 1)
	must(t, pods.DeleteImages(t.Context(), "one"))
	box = sandboxtest.Open(t, pods, spec)
	awaitLog("ErrImagePull", 1)
	if got := sandboxtest.Shell(t, box, listing); got != sent {
		t.Errorf("after a failed pull, the Pod has\n%s\nwant\n%s", got, sent)
	}
	must(t, box.Close())

	// Another server pushes the image again. Its Pod then needs none of the base's files.
	pods = s.sandbox()
	must(t, sandboxtest.Open(t, pods, spec).Close())
	awaitLog("a base has its image", 2)
	s.awaitNoPod()
	must(t, os.WriteFile(filepath.Join(spec.Base, "packed"), nil, 0o600))
	remote := sandboxtest.Open(t, pods, spec).(sandbox.Remote)
	wantText(t, strings.Join(s.pods(".spec.containers[0].image"), " "), repository+"@sha256:")
	if got := sandboxtest.Shell(t, remote, listing); got != sent {
		t.Errorf("on the image, the Pod has\n%s\nwant\n%s", got, sent)
	}
	// This command trusts the index, and names each file that is not as that says.
	if got := sandboxtest.Shell(t, remote, "git diff-files --name-only"); got != "gone" {
		t.Errorf("the index is stale for %q", got)
	}
	const writable = `for folder in / /agent /agent/* /agent/.wrappers /home/parley /opt/parley/runtimes /tmp /var/tmp; do
		if touch $folder/new 2>/dev/null; then rm $folder/new; echo $folder; fi; done`
	if got := sandboxtest.Shell(t, remote, writable); got != "/agent/home\n/agent/work\n/tmp\n/var/tmp" {
		t.Errorf("the agent can write to\n%s", got)
	}

	must(t, remote.Fetch(t.Context()))
	if _, err := os.Stat(filepath.Join(spec.Dir, "work/src")); err == nil {
		t.Error("the base's own files were fetched")
	}
	sandboxtest.Shell(t, remote, "git mv src moved; echo new > changed; echo lost > lost; rm lost")
	must(t, remote.Fetch(t.Context()))
	changes := exec.Command("bash", "-c", "cat changed moved/deep/kept; stat -c %F src")
	changes.Dir = filepath.Join(spec.Dir, "work")
	if got := kubetest.Output(t, changes); got != "new\nkept\ncharacter special file" {
		t.Errorf("the server has %q", got)
	}

	sandboxtest.Shell(t, remote, "head -c 30M /dev/urandom > large")
	s.wantLost(remote, "its Pod was evicted for using more than the agent's max_disk")
}
