package bwrap_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
)

// awkward returns a new folder whose path has what separates an overlay's options.
func awkward(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), `a, b:c\d`)
	must(t, os.Mkdir(dir, 0o700))
	return dir
}

// onHost runs a script in a folder, outside any box.
func onHost(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("/bin/bash", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// newBase returns a base that is the agent's own, or skips where there are no overlays.
func newBase(t *testing.T) string {
	if err := boxes(t).ProbeOverlay(t.Context(), t.TempDir()); err != nil {
		if onHost(t, t.TempDir(), "stat -fc %T .") == "overlayfs" {
			t.Skipf("the temporary folder is on an overlay: %v", err)
		}
		t.Fatal(err)
	}
	base := awkward(t)
	onHost(t, base, `mkdir -p work/src work/old home history
		echo base | tee work/{file,gone,src/a,old/a} home/rc history/pack
		[ $UID != 0 ] || chown -R 65534:65534 .`)
	return base
}

func want(t *testing.T, box sandbox.Box, script, wanted string) {
	t.Helper()
	if got := sandboxtest.Shell(t, box, script); got != wanted {
		t.Errorf("%s: got %q, want %q", script, got, wanted)
	}
}

func wantFile(t *testing.T, box sandbox.Box, place sandbox.Place, name, wanted string) {
	t.Helper()
	if got, err := box.ReadFile(t.Context(), place, name, 100); err != nil || string(got) != wanted {
		t.Errorf("%s: got %q, %v, want %q", name, got, err, wanted)
	}
}

const (
	change = "echo mine >> file; echo mine > ~/rc; touch new; rm gone; rm -r old; mkdir old"
	look   = "echo $(find . -mindepth 1 | sort) $(cat file ~/rc)"
	// unchanged and changed are what look prints.
	unchanged = "./file ./gone ./old ./old/a ./src ./src/a base base"
	changed   = "./file ./new ./old ./src ./src/a base mine mine"
)

// onBase is a sandbox whose boxes are all on one base.
type onBase struct {
	sandboxtest.Confining
	base string
}

func (s onBase) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	spec.Base = s.base
	return s.Confining.Open(ctx, spec)
}

func TestBOX4TheContractHoldsOnABase(t *testing.T) {
	base := newBase(t)
	onHost(t, base, "rm -r work/* home/*")
	sandboxtest.RunConfined(t, onBase{boxes(t), base})
}

func TestBOX4TwoBoxesOnOneBaseNeverSeeEachOthersChanges(t *testing.T) {
	base := newBase(t)
	const describe = "find . -printf '%p %m %s %T@ %C@\n' | sort; cat work/file home/rc"
	before := onHost(t, base, describe)
	one := sandboxtest.Open(t, boxes(t), sandbox.Spec{Dir: awkward(t), Base: base})
	other := sandboxtest.Open(t, boxes(t), sandbox.Spec{Base: base})
	want(t, one, change+"; "+look, changed)
	want(t, other, look, unchanged)
	must(t, one.Close(), other.Close())
	if after := onHost(t, base, describe); after != before {
		t.Errorf("the base was\n%s\nand is\n%s", before, after)
	}
}

func TestBOX4ADeletedFileStaysDeletedAndOnlyChangesAreKept(t *testing.T) {
	spec := sandbox.Spec{Dir: awkward(t), Base: newBase(t)}
	box := sandboxtest.Open(t, boxes(t), spec)
	sandboxtest.Shell(t, box, change)
	must(t, box.Close())
	if got := onHost(t, spec.Dir, "echo * work/*"); got != "home turn work work/file work/gone work/new work/old" {
		t.Errorf("the box's folder holds %s", got)
	}
	// A server that is killed leaves this mark, with which the kernel refuses to mount.
	onHost(t, spec.Dir, "mkdir -p overlay/work/work/incompat/volatile/dirty; chmod 0 overlay/work/work")
	want(t, sandboxtest.Open(t, boxes(t), spec), look, changed)
}

func TestBOX4TheServerReadsAndWritesWhatTheAgentSees(t *testing.T) {
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Base: newBase(t)})
	must(t, box.WriteFile(t.Context(), sandbox.Work, "src/b", []byte("b")))
	must(t, box.EmptyFolder(t.Context(), sandbox.Work, "old"))
	want(t, box, "rm gone; echo c >> src/b; echo src/* old/*", "src/a src/b old/*")
	box.Stop()
	wantFile(t, box, sandbox.Work, "src/b", "bc\n")
	wantFile(t, box, sandbox.Home, "rc", "base\n")
	must(t, box.WriteFile(t.Context(), sandbox.Home, "rc", []byte("late")))
	wantFile(t, box, sandbox.Home, "rc", "late")
	if _, err := box.OpenFile(t.Context(), sandbox.Work, "gone"); !errors.Is(err, sandbox.ErrNoFile) {
		t.Errorf("a deleted file gave %v", err)
	}

	file, err := box.OpenFile(t.Context(), sandbox.Work, "file")
	must(t, err, box.Close())
	if _, err := io.ReadAll(file); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a file outlasted its box: %v", err)
	}
}

func TestBOX4TheAgentCanNeitherUnmountNorReachTheLayers(t *testing.T) {
	spec := sandbox.Spec{Dir: t.TempDir(), Base: newBase(t)}
	box := sandboxtest.Open(t, boxes(t), spec)
	want(t, box, "cat ../history/pack", "base")
	for _, script := range []string{
		"touch ../history/pack",
		"umount -l /agent/work",
		"unshare -Urm umount -l /agent/work",
		"unshare -Urm sh -c 'mount -o remount,bind,rw /agent/history && touch /agent/history/pack'",
		"ls " + spec.Dir,
		"ls /agent/overlay",
		"ls /dev/pts/own",
		"ls /proc/1/root/",
		"test -e /proc/$$/fd/3 -o -e /proc/$$/fd/4",
	} {
		want(t, box, "{ "+script+"; } &>/dev/null || echo refused", "refused")
	}
	want(t, box, "unshare -Urm id -u", "0")
}

func wantInUse(t *testing.T, spec sandbox.Spec) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := boxes(t).Open(ctx, spec); err == nil || !strings.Contains(err.Error(), "still in use") {
		t.Errorf("a second opening gave %v", err)
	}
}

func TestBOX5AnUpperLayerIsNeverMountedTwice(t *testing.T) {
	spec := sandbox.Spec{Dir: t.TempDir(), Base: newBase(t)}
	first := sandboxtest.Open(t, boxes(t), spec)
	first.Stop()
	wantInUse(t, spec)
	// A write that copies a file up needs the work folder, which the refused opening must have left alone.
	must(t, first.WriteFile(t.Context(), sandbox.Work, "src/a", []byte("first")), first.Close())
	want(t, sandboxtest.Open(t, boxes(t), spec), "cat src/a", "first")
}

func TestBOX6ABoxGoesOnAfterItsFolderIsRenamed(t *testing.T) {
	for _, base := range []string{"", newBase(t)} {
		spec := sandbox.Spec{Dir: awkward(t), Base: base}
		box := sandboxtest.Open(t, boxes(t), spec)
		moved := filepath.Join(t.TempDir(), "moved")
		must(t, os.Rename(spec.Dir, moved))
		want(t, box, "echo later > file; whoami", "agent")
		wantFile(t, box, sandbox.Work, "file", "later\n")
		must(t, box.Close())
		if got := onHost(t, moved, "test ! -e overlay; cat work/file"); got != "later" {
			t.Errorf("got %q", got)
		}
	}
}
