package snapshot

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
)

type rig struct {
	*testing.T
	Tree
	blobDir string
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, blobDir: t.TempDir()}
	r.Tree = r.place()
	r.sh("mkdir work home")
	return r
}

func (r *rig) place() Tree {
	dir := r.TempDir()
	r.Cleanup(func() { r.must(sandbox.Erase(dir)) })
	return Tree{Dir: dir, Folders: []string{"work", "home"}, Blobs: Folder(r.blobDir), Group: "c"}
}

func (r *rig) must(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) shIn(dir, script string) string {
	r.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=/nonexistent"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// sh changes the tree, and lets the clock that stamps files move on.
func (r *rig) sh(script string) {
	r.Helper()
	r.shIn(r.Dir, script)
	time.Sleep(20 * time.Millisecond)
}

// describe is another program's account of all that a snapshot promises to keep.
func (r *rig) describe(t Tree) string {
	return r.shIn(t.Dir, `find work home ! -type s -printf '%p %y %m %T@ %l' \
			\( -type f -printf ' %s %n' -o -true \) -printf '\n' 2>/dev/null | sort
		find work home -type f -readable -execdir md5sum {} + 2>/dev/null | sort`)
}

func (r *rig) save() Ref {
	r.Helper()
	ref, err := r.Capture(r.Context())
	r.must(err)
	_, err = r.Upload(r.Context(), ref)
	r.must(err)
	return ref
}

func (r *rig) wantRestores(ref Ref, want string) Tree {
	r.Helper()
	to := r.place()
	r.must(to.Restore(r.Context(), ref, 0))
	if got := r.describe(to); got != want {
		r.Fatalf("it came back as\n%.3000s\nwant\n%.3000s", got, want)
	}
	return to
}

func (r *rig) stored() (size int64) {
	held, err := r.Blobs.List(r.Context(), r.Group)
	r.must(err)
	for _, n := range held {
		size += n
	}
	return size
}

func TestLIFE2ATreeComesBackWhole(t *testing.T) {
	r := newRig(t)
	r.sh(`cd work; git init -q .; echo '*.log' > .gitignore; echo ignored > a.log
		git init -q nested; echo x > nested/x; git -C nested add x
		echo run > tool; chmod 4750 tool; : > empty; mkdir -p hollow sticky; chmod 1777 sticky; mkfifo pipe
		ln -s tool link; ln -s /etc/passwd absolute; ln -s ../../nowhere dangling; ln -s nested folder
		ln tool hard; ln empty nested/hard
		echo odd > $'caf\xe9 \n-*'; echo é > 日本語; touch -d 1969-07-20 old
		head -c 40M /dev/urandom > big; echo after > later
		mkdir readonly; echo r > readonly/r; chmod 444 readonly/r; chmod 555 readonly
		echo memory > ../home/.memory
		name=$(printf 'd%.0s' {1..200}); for i in {1..25}; do mkdir $name; cd $name; done; echo deep > file`)
	r.wantRestores(r.save(), r.describe(r.Tree))
}

func TestLIFE2WhatTheAgentLockedIsKept(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir -p work/a/b; echo secret > work/a/b/c; chmod 0 work/a/b/c work/a/b work/a")
	before := r.describe(r.Tree)
	to := r.wantRestores(r.save(), before)
	for _, dir := range []string{r.Dir, to.Dir} {
		got := r.shIn(dir, "for p in work/a work/a/b work/a/b/c; do stat -c %a $p; chmod 700 $p; done; cat $p")
		if got != "0\n0\n0\nsecret\n" {
			t.Errorf("got %q", got)
		}
	}
}

func TestAsAnOrdinaryUser(t *testing.T) { sandboxtest.AsOrdinaryUser(t, "LIFE2") }

func TestASnapshotHoldsOnlyWhatChanged(t *testing.T) {
	r := newRig(t)
	r.sh("head -c 3M /dev/urandom > work/big; echo one > work/small; ln work/big work/twin")
	first, firstTree := r.save(), r.describe(r.Tree)
	if again := r.save(); again.Index != first.Index {
		t.Error("an unchanged tree got a new snapshot")
	}

	// Neither its size nor its time gives this change away. It is made in a restored copy.
	r.Tree = r.wantRestores(first, firstTree)
	before := r.stored()
	r.sh("touch -r work/small home/t; echo two > work/small; touch -r home/t work/small")
	r.wantRestores(r.save(), r.describe(r.Tree))
	if grew := r.stored() - before; grew > 2000 {
		t.Errorf("it took %d bytes", grew)
	}
	r.wantRestores(first, firstTree)

	r.sh("rm work/big work/twin")
	if ref := r.save(); len(ref.Packs) != 1 || ref.Packs[0].Size > 2000 {
		t.Errorf("a deleted file is still held: %+v", ref)
	}
	for i := range 30 {
		r.sh(fmt.Sprintf("echo %d > work/%[1]d", i))
		if ref := r.save(); len(ref.Packs) > maxSmall+1 {
			t.Fatalf("there are %d packs", len(ref.Packs))
		}
	}
	r.wantRestores(r.save(), r.describe(r.Tree))
}

func TestATreeThatIsTooDeepIsRefused(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir -p work/" + strings.Repeat("d/", 300))
	if _, err := r.Capture(t.Context()); !errors.Is(err, ErrTooBig) {
		t.Errorf("got %v", err)
	}
}

func TestDamageToAnyPartIsReported(t *testing.T) {
	r := newRig(t)
	r.sh("head -c 100K /dev/urandom > work/a")
	r.save()
	r.sh("echo b > work/b")
	ref := r.save()
	for _, o := range ref.Objects() {
		path := filepath.Join(r.blobDir, r.Group, o.Name)
		good, err := os.ReadFile(path)
		r.must(err)
		flipped := func(at int) []byte { b := bytes.Clone(good); b[at] ^= 1; return b }
		damaged := [][]byte{
			flipped(0), flipped(len(good) / 2), flipped(len(good) - 1),
			good[:len(good)/2], {}, append(bytes.Clone(good), 0), nil,
		}
		for i, bad := range damaged {
			r.must(os.WriteFile(path, bad, 0o600))
			if bad == nil {
				r.must(os.Remove(path))
			}
			if err := r.place().Restore(t.Context(), ref, 0); !errors.Is(err, ErrDamaged) {
				t.Errorf("damage %d to %s gave %v", i, o.Name, err)
			}
		}
		if _, err := r.Upload(t.Context(), ref); !errors.Is(err, ErrDamaged) {
			t.Errorf("an upload did not notice that %s is gone: %v", o.Name, err)
		}
		r.must(os.WriteFile(path, good, 0o600))
	}
	r.wantRestores(ref, r.describe(r.Tree))
}

// cutBlobStore loses its connection in the middle of each object.
type cutBlobStore struct{ BlobStore }

func (s cutBlobStore) Get(context.Context, string, string) (io.ReadCloser, error) {
	r, w := io.Pipe()
	w.CloseWithError(io.ErrUnexpectedEOF)
	return r, nil
}

func TestAnOutageIsNotDamage(t *testing.T) {
	r := newRig(t)
	ref, to := r.save(), r.place()
	to.Blobs = cutBlobStore{to.Blobs}
	if err := to.Restore(t.Context(), ref, 0); err == nil || errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestAFullDiskLeavesThePreviousSnapshotUsable(t *testing.T) {
	// The disk is a real one of 4 MiB, in a mount namespace of the test's own.
	if os.Getenv("TMPDIR") != "/mnt" {
		out, err := exec.Command("bwrap", "--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", "/mnt",
			"--setenv", "TMPDIR", "/mnt", os.Args[0], "-test.run", t.Name()).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	r := newRig(t)
	r.sh("echo one > work/a")
	first, firstTree := r.save(), r.describe(r.Tree)
	r.sh("head -c 3M /dev/urandom > work/big")
	if _, err := r.Capture(t.Context()); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
	if left, _ := os.ReadDir(r.spool("")); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	r.wantRestores(first, firstTree)
	r.sh("truncate -s 100K work/big")
	r.wantRestores(r.save(), r.describe(r.Tree))
}

func TestLinksThatComeAndGoLeadNowhere(t *testing.T) {
	r := newRig(t)
	outside := t.TempDir()
	r.must(os.WriteFile(filepath.Join(outside, "file"), []byte("OUTSIDE"), 0o600))
	r.must(os.WriteFile(filepath.Join(r.Dir, "file"), []byte("OUTSIDE"), 0o600))
	swapper := exec.Command("perl", "-e", `while (1) { for $to ($ARGV[0], "..") {
		mkdir "d"; open F, ">d/file"; print F "inside"; close F;
		rename "d/file", "f"; open F, ">d/file"; print F "inside"; close F;
		rename "d", "e"; symlink $to, "d"; unlink "f"; symlink "$to/file", "f";
		unlink "e/file"; rmdir "e"; unlink "d" } }`, outside)
	swapper.Dir = filepath.Join(r.Dir, "work")
	r.must(swapper.Start())
	defer func() { _, _ = swapper.Process.Kill(), swapper.Wait() }()
	for range 150 {
		ref, to := r.save(), r.place()
		r.must(to.Restore(t.Context(), ref, 0), filepath.WalkDir(to.Dir, func(path string, d fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); d.Type().IsRegular() && string(content) == "OUTSIDE" {
				t.Fatalf("%s came from outside", path)
			}
			return err
		}))
	}
}

// restoreIndex restores an index that no capture would write, and checks that nothing lands outside.
func (r *rig) restoreIndex(fill func(io.Writer) error) error {
	spool := spooler{tree: r.Tree}
	index, err := spool.write(".index", func(w io.Writer, _ string) error { return fill(w) })
	r.must(err, r.upload(r.Context(), index))
	to := r.place()
	around := to.Dir
	to.Dir = filepath.Join(around, "tree")
	r.must(os.Mkdir(to.Dir, 0o700))
	err = to.Restore(r.Context(), Ref{Index: index}, 0)
	if found, _ := os.ReadDir(around); len(found) != 1 {
		r.Errorf("it wrote %v", found)
	}
	return err
}

var forged = [][]entry{
	{{Path: "../x"}}, {{Path: "/x"}}, {{Path: "other", Mode: fs.ModeDir}},
	{{Path: "work/../../x"}}, {{Path: "work/.."}}, {{Path: "work//x"}},
	{{Path: "home", Mode: fs.ModeSymlink, Target: ".."}},
	{{Path: "work/l", Mode: fs.ModeSymlink, Target: "../.."}, {Path: "work/l/x"}},
	{{Path: "work/l", Mode: fs.ModeSymlink, Target: "../../x"}, {Path: "work/l"}},
	{{Path: "work/l", Mode: fs.ModeSymlink, Target: "../.."}, {Path: "work/h", Target: "work/l"}},
	{{Path: "work/h", Target: "../x"}}, {{Path: "work/d", Mode: fs.ModeDevice}},
	{{Path: "work/f", Size: 1, Pack: "absent"}},
}

func encoded(entries []entry) []byte {
	var index bytes.Buffer
	_ = writeEntries(gob.NewEncoder(&index), append([]entry{{Path: "work", Mode: fs.ModeDir | 0o700}}, entries...), false)
	return index.Bytes()
}

func TestAForgedIndexIsRefused(t *testing.T) {
	r := newRig(t)
	for _, entries := range forged {
		err := r.restoreIndex(func(w io.Writer) error {
			_, err := w.Write(encoded(entries))
			return err
		})
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("%+v gave %v", entries, err)
		}
	}
}

func TestAnIndexOfTooMuchIsRefusedBeforeAnyPackIsRead(t *testing.T) {
	r := restoring{Tree: Tree{Folders: []string{"work"}}, entries: []entry{
		{Path: "work", Mode: fs.ModeDir}, {Path: "work/a", Size: maxBytes, Pack: "p"}, {Path: "work/b", Size: 1, Pack: "p"},
	}}
	if err := r.check(Ref{Packs: []Object{{Name: "p"}}}); !errors.Is(err, ErrTooBig) {
		t.Errorf("got %v", err)
	}
}

func FuzzIndex(f *testing.F) {
	for _, entries := range forged {
		f.Add(encoded(entries))
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		r := &rig{T: t, blobDir: t.TempDir()}
		r.Tree = r.place()
		_ = r.restoreIndex(func(w io.Writer) error { _, err := w.Write(index); return err })
	})
}
