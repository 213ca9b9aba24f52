package snapshot

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parley/test/sandboxtest"
)

// newBase captures what a script makes.
func (r *rig) newBase(script string) Base {
	r.Helper()
	base := r.place()
	base.Folders, base.Group = []string{"work", "home", "history"}, "base"
	r.shIn(base.Dir, "mkdir work home history; echo objects > history/pack; cd work\n"+script)
	_, err := base.Capture(r.Context())
	r.must(err)
	return Base{ID: "b", Dir: base.Dir}
}

// onBase is a tree on a base, in one of the two forms.
type onBase struct {
	*rig
	tree Tree
	base Base
}

func (r *rig) lay(base Base, overlay bool) onBase {
	r.Helper()
	base.Overlay = overlay
	o := onBase{r, r.place(), base}
	r.must(o.tree.Lay(r.Context(), base, 0))
	return o
}

// command runs a script in the working tree as a sandbox shows it, which for an upper layer is a real overlay.
func (o onBase) command(script string) *exec.Cmd {
	mount := ""
	if o.base.Overlay {
		mount = `for f in work home; do mkdir -p $f overlay/$f view/$f; rm -rf overlay/$f/work
			mount -t overlay -o volatile,userxattr,lowerdir=$BASE/$f,upperdir=$f,workdir=overlay/$f overlay view/$f
		done; cd view` + "\n"
	}
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "bash", "-ec", mount+"cd work\n"+script)
	cmd.Dir, cmd.Env = o.tree.Dir, []string{"PATH=/usr/bin:/bin", "BASE=" + o.base.Dir}
	return cmd
}

func (o onBase) run(script string) string {
	o.Helper()
	out, err := o.command(script).CombinedOutput()
	if err != nil {
		o.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// account lists all that a snapshot promises to keep. Only an overlay shows the base's twins as one file.
const account = `
	cd ..; find work home -printf '%p %y %m %T@ %l' \
		\( -type f ! -name 'twin*' -printf ' %n' -o -true \) -printf '\n' | sort
	find work home -type f -exec md5sum {} + | sort`

func (o onBase) save() Ref {
	o.Helper()
	ref, err := o.tree.Capture(o.Context())
	o.must(err)
	_, err = o.tree.Upload(o.Context(), ref)
	o.must(err)
	return ref
}

func (o onBase) resume(ref Ref, overlay bool) onBase {
	o.Helper()
	o.tree, o.base.Overlay = o.place(), overlay
	o.must(o.tree.RestoreOn(o.Context(), ref, o.base, 0))
	return o
}

// inBothForms runs a test for each form that saves, and each that resumes.
func inBothForms(t *testing.T, test func(r *rig, from, to bool)) {
	names := map[bool]string{true: "overlay", false: "copy"}
	for from := range names {
		for to := range names {
			t.Run(names[from]+" to "+names[to], func(t *testing.T) {
				t.Parallel()
				test(newRig(t), from, to)
			})
		}
	}
}

// randomChanges draws from few names, so that the changes often meet each other and the base.
func randomChanges(random *rand.Rand, count int) string {
	path := func() string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = string(rune('a' + random.IntN(3)))
		}
		return strings.Join(parts, "/")
	}
	changes := []string{
		`rm -rf $P`,
		`rm -rf $P; mkdir -p $P`,
		`rm -rf $P; mkdir -p $P; echo $N > $P/a`,
		`rm -rf $P; echo $N > $P`,
		`mkdir -p $P; echo $N > $P/b`,
		`mkdir -p $P`,
		`[ -f $P ] && echo $N >> $P`,
		`[ -f $P ] && : > $P`,
		`[ -f $P ] && { when=$(stat -c %y $P); printf X 1<> $P; touch -d "$when" $P; }`,
		`chmod 0$((N % 8))5$((N % 2 * 5)) $P`,
		`touch -h -d @$N $P`,
		`ln -sfT nowhere$N $P`,
		`ln -fT $Q $P`,
		`mv -T $Q $P`,
		`rm -rf $P; mkfifo $P`,
		`[ -f twin2 ] && echo $N >> twin2`,
	}
	var script strings.Builder
	for range count {
		change := changes[random.IntN(len(changes))]
		// A change that does not fit the tree fails, and a write to a pipe would wait.
		fmt.Fprintf(&script, "P=%s Q=%s N=%d; { [ -p $P -o -p $P/b ] || { %s; }; } 2>/dev/null || true\n",
			path(), path(), random.IntN(1e6), change)
	}
	return script.String()
}

func TestBASE1ASnapshotFromEitherFormRestoresInBoth(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
			base := r.newBase(`mkdir -p {a,b}/{a,b}; for f in {a,b}/{a,b}/{a,b,c} {a,b}/c c; do echo $f > $f; done
				ln -sf nowhere b/b/c; chmod 0 b/a/a; chmod 300 b/b; echo twin > twin1; ln twin1 twin2`)
			tree := r.lay(base, seed%2 == 0)
			var history string
			for range 5 {
				changes := randomChanges(random, 7)
				history += fmt.Sprintf("# overlay: %t\n%s", tree.base.Overlay, changes)
				want := tree.run(changes + account)
				ref := tree.save()
				resumed := []onBase{tree.resume(ref, true), tree.resume(ref, false)}
				for _, other := range resumed {
					if got := other.run(account); got != want {
						t.Fatalf("after\n%s\nwith overlay %t it came back as\n%s\nwant\n%s", history, other.base.Overlay, got, want)
					}
				}
				tree = append(resumed, tree)[random.IntN(3)]
			}
		})
	}
}

func TestBASE1ADeletedFileStaysDeleted(t *testing.T) {
	inBothForms(t, func(r *rig, from, to bool) {
		base := r.newBase("mkdir -p remade gone/deep kept; touch {remade,gone/deep,kept}/{one,two} ../home/rc")
		tree := r.lay(base, from)
		tree.run("rm -r remade gone kept/one ../home/rc; mkdir remade; touch remade/new")
		tree = tree.resume(tree.save(), to)
		// A snapshot that is made anew from a resumed tree has the deletions too.
		ref := tree.tree.Captured()
		mended, err := tree.tree.Mend(r.Context(), ref, ref.Objects())
		r.must(err)
		_, err = tree.tree.Upload(r.Context(), mended)
		r.must(err)
		for _, tree := range []onBase{tree, tree.resume(mended, from)} {
			if got := tree.run("find . ../home -type f | sort"); got != "./kept/two\n./remade/new\n" {
				r.Errorf("it has %q", got)
			}
		}
	})
}

func TestBASE1ANewNameForAFileOfTheBaseIsStillALink(t *testing.T) {
	inBothForms(t, func(r *rig, from, to bool) {
		tree := r.lay(r.newBase("echo base > first"), from)
		tree.run("ln first second")
		if got := tree.resume(tree.save(), to).run("echo own >> second; cat first"); got != "base\nown\n" {
			r.Errorf("the first name has %q", got)
		}
	})
}

func TestBASE2OnlyTheChangesAreStored(t *testing.T) {
	inBothForms(t, func(r *rig, from, to bool) {
		base := r.newBase(`head -c 2M /dev/urandom > big; mkdir -p many ../home/.cache/pip; touch many/{1..300}
			echo old > one
			echo built > ../home/.cache/pip/base`)
		tree := r.lay(base, from)
		tree.run(`cat big many/* > /dev/null; echo new > one; mkdir ../home/.npm; rm ../home/.cache/pip/base
			head -c 1M /dev/urandom | tee ../home/.cache/pip/own > ../home/.npm/own; echo memory > ../home/.memory
			echo installed > ../home/.cache/venv`)
		ref, err := tree.tree.CaptureThoroughly(r.Context())
		r.must(err)
		_, err = tree.tree.Upload(r.Context(), ref)
		r.must(err)
		if r.stored() > 2000 || ref.Base != "b" {
			r.Errorf("%d bytes are stored, on the base %q", r.stored(), ref.Base)
		}
		tree = tree.resume(ref, to)
		got := tree.run("cat one; wc -c < big; cd ../home; find . -type f | sort")
		if got != "new\n2097152\n./.cache/pip/base\n./.cache/venv\n./.memory\n" {
			r.Errorf("it has %q", got)
		}
		if again := tree.save(); again.Index != ref.Index {
			r.Error("a resumed tree that has not changed got a new snapshot")
		}
		if _, err := os.Stat(filepath.Join(tree.tree.Dir, "history/pack")); (err == nil) == to {
			r.Errorf("only a copy has a history of its own: %v", err)
		}
	})
}

func TestBASE2ATreeWithNoBaseKeepsItsCaches(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir home/.cache home/.npm; echo x | tee home/.cache/x > home/.npm/x")
	r.wantRestores(r.save(), r.describe(r.Tree))
}

func TestBASE2AnUpperLayerIsSavedAndResumedWithoutReadingTheBase(t *testing.T) {
	r := newRig(t)
	base := r.newBase("mkdir src; touch src/{one,two}")
	// Without its list of files, nothing could go through the whole base but a walk, which a locked folder would stop.
	r.shIn(base.Dir, "rm captured; mkdir -m 0 work/locked")
	tree := r.lay(base, true)
	tree.run("rm src/one")
	if got := tree.resume(tree.save(), true).run("ls src"); got != "two\n" {
		t.Errorf("it has %q", got)
	}
}

func TestBASE1WhiteoutsThatAreFilesCountToo(t *testing.T) {
	r := newRig(t)
	tree := r.lay(r.newBase("mkdir src; touch src/{gone,kept}"), true)
	r.shIn(tree.tree.Dir, "mkdir -p home work/src; touch work/src/{gone,empty}")
	src := filepath.Join(tree.tree.Dir, "work/src")
	r.must(unix.Setxattr(src, opaqueAttribute, []byte("x"), 0), unix.Setxattr(src+"/gone", whiteoutAttribute, nil, 0))
	for _, overlay := range []bool{true, false} {
		if got := tree.resume(tree.save(), overlay).run("ls src"); got != "empty\nkept\n" {
			t.Errorf("with overlay %t it has %q", overlay, got)
		}
	}
}

func TestBASE1WhatVanishesUnderACaptureDoesNotUncoverTheBase(t *testing.T) {
	inBothForms(t, func(r *rig, from, to bool) {
		tree := r.lay(r.newBase("echo base > edited"), from)
		tree.run("echo own > edited; mkdir new; echo own > new/file")
		ref, err := tree.tree.withCapture(r.Context(), func(c *capture) (Ref, error) {
			tree.run("rm edited new/file")
			return c.snapshot(func(entry) bool { return false })
		})
		r.must(err)
		_, err = tree.tree.Upload(r.Context(), ref)
		r.must(err)
		if got := tree.resume(ref, to).run("find ."); got != ".\n./new\n" {
			r.Errorf("it has %q", got)
		}
	})
}

func TestBASE1AnUpperLayerIsReadWhileItsFoldersAreRemoved(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tree := r.lay(r.newBase("mkdir d{1..12}; touch d{1..12}/{1..60}"), true)
	tree.run("rm d*/*")
	removing := tree.command("for d in d*; do rmdir $d; sleep 0.01; done")
	r.must(removing.Start())
	done := make(chan error, 1)
	go func() { done <- removing.Wait() }()
	for len(done) == 0 {
		tree.save()
		whiteouts := map[string]int{}
		entries := tree.tree.readState().entries
		for _, e := range entries {
			whiteouts[filepath.Dir(e.Path)]++
		}
		for _, e := range entries {
			if e.Mode.IsDir() && strings.HasPrefix(e.Path, "work/") && !e.Opaque && whiteouts[e.Path] != 60 {
				t.Errorf("%s was saved with %d of its 60 deletions", e.Path, whiteouts[e.Path])
			}
		}
	}
	r.must(<-done)
}

func TestBASE1ACopyNoticesThatTheBaseHasChanged(t *testing.T) {
	r := newRig(t)
	base := r.newBase("echo whole > file")
	for _, damage := range []string{"echo wrong > work/file", ": > work/file", "rm work/file", ": > captured"} {
		r.shIn(base.Dir, damage)
		if err := r.place().Lay(t.Context(), base, 0); !errors.Is(err, ErrBaseChanged) {
			t.Errorf("after %s: %v", damage, err)
		}
	}
}

func TestBasesAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	sandboxtest.AsOrdinaryUser(t, "BASE")
}
