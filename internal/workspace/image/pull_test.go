package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/compression"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"pgregory.net/rapid"

	"parley/internal/workspace/disk"
)

func withCompressed(t *testing.T, img v1.Image, how compression.Compression, entries ...entry) v1.Image {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archiveOf(entries))), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompression(how))
	must(t, err)
	img, err = mutate.AppendLayers(img, layer)
	must(t, err)
	return img
}

func listed(img v1.Image, architecture string) mutate.IndexAddendum {
	return mutate.IndexAddendum{
		Add: img, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
	}
}

func TestIMAGE1AnImageForThisMachineBecomesARoot(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	ours := withCompressed(t, imageOf(t, usable), compression.GZip, file("./etc/gzip", 0o644, "one"))
	ours = withCompressed(t, ours, compression.ZStd, file("/etc/zstd", 0o644, "two"), file("caf\xe9", 0o644, "three"))
	index := mutate.AppendManifests(empty.Index, listed(imageFor(t, "s390x"), "s390x"), listed(ours, runtime.GOARCH))

	root, built := g.mustBuild(Request{Image: g.push(index)})
	wantFiles(t, root, map[string]string{"etc/gzip": "one", "etc/zstd": "two", "caf\xe9": "three"})
	if built.OverHost || !slices.Equal(built.Env, []string{"PATH=/opt/bin:/usr/bin"}) {
		t.Errorf("built %+v", built)
	}
	info, err := os.Stat(root + "/etc/gzip")
	must(t, err)
	if !info.ModTime().Equal(fileTime) {
		t.Errorf("the file's time is %v", info.ModTime())
	}
}

func TestIMAGE1ALaterLayerReplacesDeletesAndWritesThroughLinks(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	first := []entry{
		folder("usr/lib", 0o755), symlink("lib", "usr/lib"), symlink("var/run", "/run"),
		file("gone/a", 0o644, ""), file("opaque/old", 0o644, ""), file("opaque/kept/old", 0o644, ""),
		file("was-file", 0o644, ""), file("was-folder/a", 0o644, ""), file("usr/lib/old", 0o644, ""),
		file("shared", 0o644, "first"), hardLink("twin", "shared"), symlink("was-link", "twin"),
	}
	second := []entry{
		file("lib/new", 0o644, "through"), file("lib/.wh.old", 0, ""), file("var/run/pid", 0o644, "1"),
		file(".wh.gone", 0, ""), file("opaque/kept/new", 0o644, "new"), file("opaque/.wh..wh..opq", 0, ""),
		file("was-file/a", 0o644, "a"), file("was-folder", 0o644, "b"), file("shared", 0o644, "second"),
		file("was-link", 0o644, "c"), hardLink("far", "/lib/new"),
	}
	root, _ := g.mustBuild(Request{Image: g.push(imageOf(t, first, second, usable))})
	wantFiles(t, root, map[string]string{
		"lib": "-> usr/lib", "usr/lib/new": "through", "usr/lib/old": absent, "var/run": "-> /run", "run/pid": "1",
		"gone": absent, ".wh.gone": absent, "opaque/old": absent, "opaque/kept/old": absent, "opaque/kept/new": "new",
		"was-file/a": "a", "was-folder": "b", "shared": "second", "twin": "first", "was-link": "c", "far": "through",
	})
}

func TestIMAGE1TheDigestSaysWhetherATagHasMoved(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	r := Request{Image: g.push(mutate.AppendManifests(empty.Index, listed(imageOf(t, usable), runtime.GOARCH)))}
	before, err := g.Digest(t.Context(), r)
	must(t, err)
	if g.asked("GET /v2/acme") {
		t.Errorf("the look-up downloaded something: %v", g.requests)
	}
	if _, built := g.mustBuild(r); built.Digest != before {
		t.Errorf("the build has the digest %s, and the look-up %s", built.Digest, before)
	}
	g.push(imageOf(t, usable, []entry{file("new", 0o644, "")}))
	after, err := g.Digest(t.Context(), r)
	must(t, err)
	if after == before {
		t.Error("the digest stayed when the tag moved")
	}
	root, _ := g.mustBuild(Request{Image: g.registry + "/acme/dev@" + before})
	wantFiles(t, root, map[string]string{"new": absent})
}

func TestIMAGE2ALayerThatWasChangedOnTheWayIsRefused(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	layer := append(slices.Clone(usable), file("motd", 0o644, "good"))
	digest, _, err := v1.SHA256(bytes.NewReader(archiveOf(layer)))
	must(t, err)
	g.front = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, digest.Hex) {
			return false
		}
		_, _ = w.Write(bytes.Replace(archiveOf(layer), []byte("good"), []byte("evil"), 1))
		return true
	}
	_, _, err = g.build(Request{Image: g.push(imageOf(t, layer))})
	wantError(t, err, "layer 1", "checksum")
}

func TestIMAGE2SpecialFilesAndModesAreMadeSafe(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	layer := []entry{
		{Header: tar.Header{Typeflag: tar.TypeChar, Name: "dev/null", Devmajor: 1, Devminor: 3, Mode: 0o666}},
		{Header: tar.Header{Typeflag: tar.TypeFifo, Name: "pipe", Mode: 0o666}},
		file("su", 0o6711, "su"), folder("locked", 0), file("locked/shadow", 0, "hash"), folder("tmp", 0o1777),
	}
	root, _ := g.mustBuild(Request{Image: g.push(imageOf(t, usable, layer))})
	wantFiles(t, root, map[string]string{"dev/null": absent, "pipe": absent, "su": "su", "locked/shadow": "hash"})
}

func TestIMAGE2NothingLeadsOutOfTheRoot(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	must(t, os.WriteFile(outside+"/secret", []byte("secret"), 0o600))
	climb := strings.Repeat("../", 12) + outside
	for name, c := range map[string]struct {
		layer []entry
		// refusal is empty if the layer's file "new" lands inside the root.
		refusal string
	}{
		"an absolute link":   {layer: []entry{symlink("out", outside), file("out/new", 0o644, "x")}},
		"a link that climbs": {layer: []entry{symlink("out", climb), file("out/new", 0o644, "x")}},
		"a link in its place": {
			layer: []entry{symlink("a", outside+"/new"), file("a", 0o644, ""), file(outside+"/new", 0, "x")},
		},
		"a whiteout via a link": {
			layer: []entry{symlink("out", outside), file("out/.wh.secret", 0, ""), file("out/new", 0, "x")},
		},
		"a name that climbs":       {[]entry{file(climb+"/new", 0o644, "x")}, "leads out"},
		"a hard link":              {[]entry{hardLink("a", climb+"/secret")}, "leads out"},
		"a hard link via a link":   {[]entry{symlink("out", outside), hardLink("a", "out/secret")}, "no file of the root"},
		"a whiteout of the parent": {[]entry{file(".wh...", 0, "")}, "names no file"},
		"a loop":                   {[]entry{symlink("a", "a"), file("a/new", 0, "")}, "more than 40 links"},
		"a long name":              {[]entry{file(strings.Repeat("long/", 420)+"a", 0, "")}, "longer than 2048"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			root, _, err := g.build(Request{Image: g.push(imageOf(t, usable, c.layer))})
			wantFiles(t, outside, map[string]string{"secret": "secret", "new": absent})
			if c.refusal != "" {
				wantError(t, err, c.refusal)
				return
			}
			must(t, err)
			wantFiles(t, root+outside, map[string]string{"new": "x"})
		})
	}
}

func TestIMAGE2NoSeriesOfLayersTouchesWhatIsBesideTheRoot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	secret := filepath.Join(dir, "secret")
	must(t, os.WriteFile(secret, []byte("secret"), 0o600))
	parts := rapid.SampledFrom([]string{
		"a", "a", "b", "b", "..", ".", "", "secret", ".wh.a", ".wh.secret", opaqueWhiteout, dir,
	})
	paths := rapid.Map(rapid.SliceOfN(parts, 1, 3), func(parts []string) string { return "./" + strings.Join(parts, "/") })
	entries := rapid.Custom(func(t *rapid.T) entry {
		name, target := paths.Draw(t, "name"), paths.Draw(t, "target")
		kinds := []entry{
			file(name+"/a", 0o4700, "x"), file(name+"/secret", 0, "x"), file(strings.TrimRight(name, "/"), 0, ""),
			folder(name, 0), symlink(name, target), symlink(name, target[1:]), hardLink(name, target),
		}
		return rapid.SampledFrom(kinds).Draw(t, "kind")
	})
	rapid.Check(t, func(rt *rapid.T) {
		root := filepath.Join(dir, "root")
		must(t, os.Mkdir(root, 0o700))
		defer os.RemoveAll(root)
		u, err := (&Builder{Room: disk.Room, Limits: DefaultLimits}).newUnpacker(root)
		must(t, err)
		defer u.Close()
		for _, layer := range rapid.SliceOfN(rapid.SliceOfN(entries, 1, 3), 1, 8).Draw(rt, "layers") {
			_ = u.unpack(t.Context(), bytes.NewReader(archiveOf(layer))) // a refusal is fine
		}
		checkModes(t, root)
		beside, _ := os.ReadDir(dir)
		content, _ := os.ReadFile(secret)
		if len(beside) != 2 || string(content) != "secret" {
			rt.Fatalf("beside the root are %v, and the secret is %q", beside, content)
		}
	})
}

func TestIMAGE3ARootPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	megabyte := strings.Repeat("\x00", 1<<20)
	var many []entry
	for i := range 60 {
		many = append(many, file(fmt.Sprintf("%d/file", i), 0o644, ""))
	}
	packed := func(entries ...entry) v1.Image {
		return withCompressed(t, imageOf(t, usable), compression.GZip, entries...)
	}
	foreign, err := mutate.Append(imageOf(t, usable), mutate.Addendum{
		Layer: static.NewLayer(nil, types.DockerForeignLayer), URLs: []string{"https://layers.test/1"},
	})
	must(t, err)
	for name, c := range map[string]struct {
		image   v1.Image
		room    int64
		refusal string
		// early is true if the manifest is enough to refuse the image.
		early bool
	}{
		"large layers":    {imageOf(t, []entry{file("a", 0, megabyte+megabyte)}), 1 << 30, "larger than 2.0 MiB", true},
		"a bomb":          {packed(file("a", 0, megabyte), file("b", 0, megabyte+"x")), 1 << 30, "larger", false},
		"many names":      {packed(file("a", 0, megabyte), hardLink("b", "a"), hardLink("c", "a")), 1 << 30, "larger", false},
		"many files":      {packed(many...), 1 << 30, "more than 100 files", false},
		"a full disk":     {packed(), 100, "no room", true},
		"a filling disk":  {packed(file("a", 0, megabyte)), 1 << 19, "no room", false},
		"a foreign layer": {foreign, 1 << 30, "outside its registry", true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			g.Limits = Limits{Bytes: 2 << 20, Files: 100}
			g.Room = func(string) int64 { return c.room }
			_, _, err := g.build(Request{Image: g.push(c.image)})
			wantError(t, err, c.refusal)
			if g.asked("/blobs/") == c.early {
				t.Errorf("the registry was asked %v", g.requests)
			}
		})
	}
}

func TestIMAGE3AnImageThatCannotRunAgentsIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	alpine := []entry{file("bin/bash", 0o755, ""), file("lib/ld-musl-x86_64.so.1", 0o755, "")}
	hostsBash := []entry{usable[1], symlink("bin/bash", "/usr/bin/bash")}
	refused := func(r Request, parts ...string) {
		t.Helper()
		_, _, err := g.build(r)
		wantError(t, err, append(parts, r.Image)...)
	}
	refused(Request{Image: g.push(imageOf(t, alpine))}, "no glibc", "Debian or Ubuntu")
	refused(Request{Image: g.push(imageOf(t, hostsBash))}, "no /bin/bash", "add bash to `packages`")
	refused(Request{Image: g.push(imageOf(t, usable)), NeedsGit: true}, "no git", "add git to `packages`")
	refused(Request{Image: g.push(imageOf(t, usable)), Packages: []string{"git"}}, "no apt")
	other := imageFor(t, "s390x", usable)
	refused(Request{Image: g.push(other)}, "built for linux/s390x", "use an image for linux/"+runtime.GOARCH)
	refused(Request{Image: g.push(mutate.AppendManifests(empty.Index, listed(other, "s390x")))}, "built for linux/s390x")
	refused(Request{Image: g.push(mutate.ConfigMediaType(other, "application/vnd.cncf.helm"))}, "not a container image")
	refused(Request{Image: g.registry + "/acme/dev:other"}, "no such image")
	refused(Request{Image: "Two Words"}, "write it like node:22")
}
