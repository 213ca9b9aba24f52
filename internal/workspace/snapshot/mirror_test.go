package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"parley/test/sandboxtest"
)

// mirrored is a tree with its mirror, which has a plain folder as a Pod does.
type mirrored struct {
	onBase
	mirror *Mirror
	far    onBase
}

func (o onBase) mirror() mirrored {
	o.Helper()
	o.shIn(o.tree.Dir, "mkdir -p work home")
	m := mirrored{onBase: o, far: onBase{rig: o.rig, tree: o.place()}}
	m.mirror = NewMirror(m.far.tree, true)
	trees := []Tree{o.tree}
	if o.base.Overlay {
		trees = []Tree{{Dir: o.base.Dir, Folders: []string{"history", "work", "home"}}, o.tree}
	}
	for _, tree := range trees {
		var stream bytes.Buffer
		o.must(tree.Send(o.Context(), &stream))
		o.must(m.mirror.Receive(o.Context(), &stream, "history"))
	}
	return m
}

func (m mirrored) changes(thorough bool) []byte {
	m.Helper()
	var stream bytes.Buffer
	m.must(m.mirror.SendChanges(m.Context(), &stream, thorough))
	return stream.Bytes()
}

func (m mirrored) follow(stream []byte) error {
	lower := ""
	if m.base.Overlay {
		lower = m.base.Dir
	}
	return m.tree.Follow(m.Context(), bytes.NewReader(stream), lower, 0, math.MaxInt64)
}

// fetch returns the paths that came.
func (m mirrored) fetch(thorough bool) (paths []string) {
	m.Helper()
	stream := m.changes(thorough)
	m.must(m.follow(stream))
	m.mirror.Confirm()
	r, err := newStreamReader(bytes.NewReader(stream), m.tree.Folders, maxBytes)
	m.must(err)
	defer r.close()
	m.must(r.each(func(e *entry, extents []extent) error {
		paths = append(paths, e.Path)
		_, err := io.CopyN(io.Discard, r, lengthOf(extents))
		return err
	}))
	return paths
}

func TestPOD4ATreeInEitherFormFollowsItsMirror(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 1))
			base := r.newBase(`mkdir -p {a,b}/{a,b}; for f in {a,b}/{a,b}/{a,b,c} {a,b}/c c; do echo $f > $f; done
				ln -sf nowhere b/b/c; chmod 0 b/a/a; chmod 300 b/b; echo twin > twin1; ln twin1 twin2
				truncate -s 1M sparse; echo end >> sparse`)
			m := r.lay(base, seed%2 == 0).mirror()
			var history string
			for range 6 {
				// The tree may have followed changes of which the mirror has had no word.
				unconfirmed := randomChanges(random, 3)
				m.far.run(unconfirmed)
				stream := m.changes(false)
				if random.IntN(2) == 0 {
					r.must(m.follow(stream))
				}
				changes := randomChanges(random, 7)
				history += unconfirmed + "# unconfirmed\n" + changes + "# fetched\n"
				want := m.far.run(changes + account)
				m.fetch(false)
				if got := m.run(account); got != want {
					t.Fatalf("after\n%s\nthe tree has\n%s\nwant\n%s", history, got, want)
				}
				if random.IntN(2) == 0 {
					continue
				}
				m = m.resume(m.save(), random.IntN(2) == 0).mirror()
				history += fmt.Sprintf("# resumed, overlay: %t\n", m.base.Overlay)
				if got := m.far.run(account); got != want {
					t.Fatalf("after\n%s\na new mirror has\n%s\nwant\n%s", history, got, want)
				}
			}
		})
	}
}

func TestPOD4OnlyChangesTravelAndOnlyThoseAreKept(t *testing.T) {
	r := newRig(t)
	base := r.newBase("mkdir a b ../home/.npm; echo 1 > a/kept; echo 2 > b/changed; echo 3 > gone; : > ../home/.npm/old")
	m := r.lay(base, true).mirror()
	r.sh(":")
	if came := m.fetch(true); len(came) > 0 {
		t.Errorf("with no change, %q came", came)
	}
	m.far.run("echo more >> b/changed; rm gone; echo brief > brief; echo download > ../home/.npm/new")
	r.sh(":")
	if came := strings.Join(m.fetch(false), " "); came != "work work/b work/b/changed work/brief work/gone" {
		t.Errorf("%s came", came)
	}
	m.far.run("rm brief")
	m.fetch(false)
	got := r.shIn(m.tree.Dir, "find work home -mindepth 1 -printf '%p %y\\n' | sort")
	if got != "work/b d\nwork/b/changed f\nwork/gone c\n" {
		t.Errorf("the upper layer holds\n%s", got)
	}
}

func TestPOD4AWriteThroughAMappingIsFetched(t *testing.T) {
	r := newRig(t)
	m := r.lay(r.newBase("head -c 4096 /dev/urandom > db"), true).mirror()
	memory := (&rig{T: t, Tree: m.far.tree}).mapped("work/db")
	for _, text := range []string{"first", "again"} {
		copy(memory, text)
		r.sh(":")
		m.fetch(false)
		if got := m.run("head -c 5 db"); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

// forge writes a stream of entries. Each file holds as many bytes as its size says.
func forge(entries ...entry) []byte {
	var stream bytes.Buffer
	w, _ := newStreamWriter(&stream)
	for _, e := range append([]entry{{Path: "work", Mode: fs.ModeDir | 0o700}}, entries...) {
		if !e.hasContent() {
			_ = w.begin(e, nil)
			continue
		}
		_ = w.begin(e, []extent{{0, e.Size}})
		_, _ = w.Write(bytes.Repeat([]byte("x"), int(e.Size)))
	}
	_ = w.end()
	return stream.Bytes()
}

func forgedStreams(outside string) map[string][]byte {
	whole := forge(entry{Path: "work/file", Size: 900})
	deep := []entry{{Path: "work/d", Mode: fs.ModeDir}}
	for range maxDepth {
		deep = append(deep, entry{Path: deep[len(deep)-1].Path + "/d", Mode: fs.ModeDir})
	}
	link := entry{Path: "work/link", Mode: fs.ModeSymlink, Target: outside}
	return map[string][]byte{
		"a path that climbs":          forge(entry{Path: "work/../copy", Size: 1}),
		"an absolute path":            forge(entry{Path: outside + "/new", Size: 1}),
		"a folder of the server's":    forge(entry{Path: "outgoing", Mode: fs.ModeDir}),
		"a top folder that is a link": forge(entry{Path: "home", Mode: fs.ModeSymlink, Target: outside}),
		"a path through a new link":   forge(link, entry{Path: "work/link/new", Size: 1}),
		"a path through an old link":  forge(entry{Path: "work/old/new", Size: 1}),
		"a folder that turns into a link": forge(
			entry{Path: "work/link", Mode: fs.ModeDir}, link, entry{Path: "work/link/new", Size: 1}),
		"a hard link to the outside": forge(entry{Path: "work/hard", Target: "../../" + outside + "/secret"}),
		"a device":                   forge(entry{Path: "work/disk", Mode: fs.ModeDevice}),
		"more than the limit":        forge(entry{Path: "work/file", Size: 1001}),
		"too deep":                   forge(deep...),
		"too long a name":            forge(entry{Path: "work/" + strings.Repeat("x", maxPath)}),
		"cut short":                  whole[:len(whole)/2],
		"nothing":                    nil,
	}
}

// followForged reports whether the working tree has changed, and fails the test if anything else has.
func (r *rig) followForged(outside string, stream []byte) (changed bool, _ error) {
	r.must(os.WriteFile(filepath.Join(outside, "secret"), nil, 0o600))
	r.must(os.WriteFile(filepath.Join(r.Dir, "work/file"), []byte("old"), 0o600))
	r.must(os.Symlink(outside, filepath.Join(r.Dir, "work/old")))
	err := r.Follow(r.Context(), bytes.NewReader(stream), "", 0, 1000)
	for dir, want := range map[string][]string{outside: {"secret"}, r.Dir: {"home", "work"}} {
		entries, _ := os.ReadDir(dir)
		if !slices.EqualFunc(entries, want, func(e fs.DirEntry, name string) bool { return e.Name() == name }) {
			r.Errorf("%s holds %v", dir, entries)
		}
	}
	entries, _ := os.ReadDir(filepath.Join(r.Dir, "work"))
	content, _ := os.ReadFile(filepath.Join(r.Dir, "work/file"))
	return len(entries) != 2 || string(content) != "old", err
}

func TestPOD4AForgedOrCutStreamChangesNothing(t *testing.T) {
	outside := t.TempDir()
	for name, stream := range forgedStreams(outside) {
		if changed, err := newRig(t).followForged(outside, stream); changed || err == nil {
			t.Errorf("%s: changed: %t, %v", name, changed, err)
		}
	}
	if changed, err := newRig(t).followForged(outside, forge(entry{Path: "work/file", Size: 1000})); !changed {
		t.Errorf("a sound stream was not followed: %v", err)
	}
	r := newRig(t)
	r.Room = func() int64 { return 2000 }
	changed, err := r.followForged(outside, forge(entry{Path: "work/file", Size: 1000}))
	if changed || !errors.Is(err, ErrNoRoom) {
		t.Errorf("with no room: changed: %t, %v", changed, err)
	}
}

func FuzzStream(f *testing.F) {
	unzip, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	zip, _ := newCompressor(nil)
	outside := f.TempDir()
	for _, stream := range forgedStreams(outside) {
		if plain, err := unzip.DecodeAll(stream, nil); err == nil {
			f.Add(plain)
		}
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		_, _ = newRig(t).followForged(outside, zip.EncodeAll(plain, nil)) // it checks the outside
	})
}

func TestMirrorsAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	sandboxtest.AsOrdinaryUser(t, "POD4")
}
