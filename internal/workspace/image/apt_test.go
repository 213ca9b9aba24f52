package image

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/test/sandboxtest"
)

// deb is a package of the tests' repository.
type deb struct {
	name, depends, postinst string
	files                   []entry
}

const serverScript = "#!/bin/sh\ncat /etc/server/key /lib/server/data /lib/library.so"

var debs = []deb{
	{
		name: "server", depends: "library, present",
		files: []entry{
			file("./usr/bin/server.real", 0o4755, serverScript), file("./etc/server/key", 0o600, "key"),
			file("./lib/server/data", 0o644, "data"),
		},
		postinst: `chown 999:999 /etc/server/key
echo "$(id -u) $(/usr/sbin/policy-rc.d server start || echo $?)" > /etc/server/installed-as
update-alternatives --quiet \
	--install /usr/bin/parley-server parley-server /usr/bin/server.real 10
mkfifo /etc/server/pipe
chmod 0 /etc/server`,
	},
	{name: "library", files: []entry{file("./usr/lib/library.so", 0o644, "library")}},
	{name: "present", files: []entry{file("./usr/lib/present.so", 0o644, "present")}},
	{name: "broken", postinst: "echo it went wrong; exit 1"},
	{name: "endless", postinst: "mkfifo /pipe; : > /started; read -r line < /pipe"},
}

// dpkgStatus says that the package "present" is installed.
const dpkgStatus = `Package: present
Status: install ok installed
Maintainer: Nobody
Architecture: all
Version: 1
Provides: virtual (= 1)
Description: none
`

func run(t *testing.T, program string, args ...string) string {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

func write(t *testing.T, path string, mode os.FileMode, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
	must(t, os.Chmod(path, mode))
}

// aptRig has a real sandbox, and a flat apt repository on a public and on a private address.
func aptRig(t *testing.T) *rig {
	if _, err := exec.LookPath("apt-get"); err != nil {
		t.Skip("this machine has no apt")
	}
	repository := t.TempDir()
	var index strings.Builder
	for _, d := range debs {
		dir := t.TempDir()
		control := fmt.Sprintf("Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: Nobody\nDescription: none\n", d.name)
		if d.depends != "" {
			control += "Depends: " + d.depends + "\n"
		}
		write(t, dir+"/DEBIAN/control", 0o644, control)
		write(t, dir+"/DEBIAN/postinst", 0o755, "#!/bin/sh -e\n"+d.postinst+"\n")
		for _, f := range d.files {
			mode := os.FileMode(f.Mode & 0o777)
			if f.Mode&0o4000 != 0 {
				mode |= os.ModeSetuid
			}
			write(t, filepath.Join(dir, f.Name), mode, f.content)
		}
		path := filepath.Join(repository, d.name+".deb")
		run(t, "dpkg-deb", "-Zgzip", "--root-owner-group", "--build", dir, path)
		content, err := os.ReadFile(path)
		must(t, err)
		fmt.Fprintf(&index, "%sFilename: %s.deb\nSize: %d\n", control, d.name, len(content))
		fmt.Fprintf(&index, "SHA256: %x\n\n", sha256.Sum256(content))
	}
	write(t, repository+"/Packages", 0o644, index.String())

	g := newRig(t)
	server := serve(t, http.FileServer(http.Dir(repository)))
	g.host("mirror.test", publicAddress, server)
	g.host("private.test", privateAddress, server)
	g.host("secure.test", "93.184.216.3", g.secure(http.FileServer(http.Dir(repository)), "secure.test"))
	boxes, err := bwrap.New()
	must(t, err)
	g.Sandbox = boxes
	g.Owner = boxes.Owner()
	return g
}

// inBox runs a script as an agent whose root is one that was built.
func (g *rig) inBox(root string, built Built, script string) string {
	g.t.Helper()
	if err := g.Sandbox.(*bwrap.Sandbox).ProbeRoot(g.t.Context(), g.t.TempDir()); err != nil {
		g.t.Skipf("no sandbox can have a root here: %v", err)
	}
	spec := sandbox.Spec{Root: sandbox.Root{Dir: root, OverHost: built.OverHost, Env: built.Env}}
	return sandboxtest.Shell(g.t, sandboxtest.Open(g.t, g.Sandbox, spec), script)
}

func aptSource(host string) string { return "deb [trusted=yes] http://" + host + "/ ./\n" }

// debian is a layer with the host's own apt, and the least that apt needs.
var debian = sync.OnceValue(func() []entry {
	layer := []entry{
		symlink("bin", "usr/bin"), symlink("sbin", "usr/sbin"), symlink("lib", "usr/lib"), symlink("lib64", "usr/lib64"),
		file("var/lib/dpkg/status", 0o644, dpkgStatus), file("var/lib/dpkg/info/present.list", 0o644, ""),
		file("etc/passwd", 0o644, "root:x:0:0::/root:/bin/sh\n"), file("etc/group", 0o644, "root:x:0:\n"),
		file("usr/sbin/ldconfig", 0o755, ""), file("usr/sbin/start-stop-daemon", 0o755, ""),
		// The sandbox's own folders take the place of these.
		symlink("proc", "/agent/home"), file("dev", 0o644, ""),
	}
	for dir := range strings.FieldsSeq(`etc/apt/apt.conf.d etc/apt/preferences.d etc/alternatives var/log/apt
		var/lib/apt/lists/partial var/cache/apt/archives/partial var/lib/dpkg/updates var/lib/dpkg/alternatives`) {
		layer = append(layer, folder(dir, 0o755))
	}
	var paths []string
	for _, method := range []string{"http", "https", "store", "gpgv"} {
		paths = append(paths, "/usr/lib/apt/methods/"+method)
	}
	for program := range strings.FieldsSeq(`apt-get dpkg dpkg-deb dpkg-split update-alternatives bash sh tar diff rm cat
		sed chmod chown mkdir mkfifo id`) {
		path, _ := exec.LookPath(program)
		paths = append(paths, "/usr/bin/"+filepath.Base(path))
	}
	libraries, _ := exec.Command("ldd", paths...).Output()
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(libraries), -1) {
		paths = append(paths, match[1])
	}
	tables, _ := filepath.Glob("/usr/share/dpkg/*table")
	for _, path := range slices.Compact(slices.Sorted(slices.Values(append(paths, tables...)))) {
		content, _ := os.ReadFile(path)
		layer = append(layer, file(path, 0o755, string(content)))
	}
	return layer
})

func (g *rig) pushDebian(sources string) string {
	return g.push(imageOf(g.t, debian(), []entry{file("etc/apt/sources.list", 0o644, sources)}))
}

func TestIMAGE5PackagesAreInstalledInAnImage(t *testing.T) {
	t.Parallel()
	g := aptRig(t)
	image := g.pushDebian("deb [trusted=yes] https://secure.test/ ./\n" + aptSource("down.test"))
	root, built := g.mustBuild(Request{Image: image, Packages: []string{"server"}})
	wantFiles(t, root, map[string]string{
		"usr/bin/server.real": serverScript, "usr/lib/library.so": "library", "usr/lib/server/data": "data",
		"etc/server/key": "key", "etc/server/installed-as": "0 101\n", "etc/server/pipe": absent,
		"usr/bin/parley-server": "-> /etc/alternatives/parley-server",
	})
	for _, pattern := range []string{"/var/lib/apt/lists/*", "/var/cache/apt/*", "/tmp/*"} {
		if left, _ := filepath.Glob(root + pattern); len(left) > 0 {
			t.Errorf("apt left %v", left)
		}
	}
	if !strings.Contains(g.log.String(), "Setting up server") {
		t.Errorf("the log lacks apt's output:\n%s", &g.log)
	}
	if got := g.inBox(root, built, "parley-server"); got != "keydatalibrary" {
		t.Errorf("the package's program printed %q", got)
	}
}

func TestIMAGE5AnImagesSourcesReachNoPrivateHostThatTheAgentCannot(t *testing.T) {
	t.Parallel()
	g := aptRig(t)
	r := Request{Image: g.pushDebian(aptSource("private.test")), Packages: []string{"library"}}
	_, _, err := g.build(r)
	wantError(t, err, "Unable to locate package library", "refused private.test", "`network`")
	if g.wasDialed(privateAddress) {
		t.Error("the private address was dialled")
	}
	r.Network = []string{"private.test"}
	root, _ := g.mustBuild(r)
	wantFiles(t, root, map[string]string{"usr/lib/library.so": "library"})
}

func TestIMAGE5AnImagesSourcesOpenNoOtherPublicHost(t *testing.T) {
	t.Parallel()
	g := aptRig(t)
	g.host("redirect.test", "93.184.216.2", serve(t, http.RedirectHandler("http://mirror.test/", http.StatusFound)))
	_, _, err := g.build(Request{Image: g.pushDebian(aptSource("redirect.test")), Packages: []string{"library"}})
	wantError(t, err, "refused mirror.test")
	if g.wasDialed(publicAddress) {
		t.Error("a host that is no source was dialled")
	}
}

func TestIMAGE5AFailedInstallSaysWhy(t *testing.T) {
	t.Parallel()
	g := aptRig(t)
	_, _, err := g.build(Request{Image: g.pushDebian(aptSource("mirror.test")), Packages: []string{"broken"}})
	wantError(t, err, "install packages in", "broken", "post-installation script")
	if !strings.Contains(g.log.String(), "it went wrong") {
		t.Errorf("the log lacks the script's output:\n%s", &g.log)
	}
}

func TestIMAGE3AnInstallStopsWhenTheDisksReserveIsReached(t *testing.T) {
	t.Parallel()
	g := aptRig(t)
	var started atomic.Bool
	g.Room = func(dir string) int64 {
		if _, err := os.Stat(dir + "/box/work/started"); err != nil {
			return 1 << 30
		}
		started.Store(true)
		return -1
	}
	_, _, err := g.build(Request{Image: g.pushDebian(aptSource("mirror.test")), Packages: []string{"endless"}})
	wantError(t, err, "no room")
	if !started.Load() {
		t.Error("the package's script never ran")
	}
}

// pretendHost gives the rig a host of its own, which has the package "present".
func (g *rig) pretendHost(sources string) {
	dir, err := os.MkdirTemp("/tmp", "host-")
	must(g.t, err)
	g.t.Cleanup(func() { os.RemoveAll(dir) })
	g.Host = Host{AptDir: dir + "/apt", DpkgDir: dir + "/dpkg"}
	write(g.t, g.Host.AptDir+"/sources.list", 0o644, strings.ReplaceAll(sources, "$DIR", g.Host.AptDir))
	write(g.t, g.Host.AptDir+"/mirrors", 0o644, "# The first that answers\nhttp://private.test/\tpriority:1\n")
	write(g.t, g.Host.AptDir+"/apt.conf.d/hooks", 0o644,
		`APT::Update::Pre-Invoke { "false"; }; Acquire::http::Proxy "http://cache.test:3142";`)
	write(g.t, g.Host.DpkgDir+"/status", 0o644, dpkgStatus)
	run(g.t, "chmod", "-R", "a+rX", dir)
}

func TestIMAGE6PackagesWithoutAnImageAddWhatTheHostLacks(t *testing.T) {
	t.Parallel()
	for name, sources := range map[string]string{
		"a mirror":          aptSource("private.test"),
		"a list of mirrors": "deb [trusted=yes] mirror+file:$DIR/mirrors ./\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := aptRig(t)
			g.pretendHost(sources)
			root, built := g.mustBuild(Request{Packages: []string{"server", "present"}})
			if !built.OverHost || built.Empty {
				t.Errorf("built %+v", built)
			}
			// The host's /lib may be a link, which a folder of that name would hide.
			lib, err := filepath.EvalSymlinks("/lib")
			must(t, err)
			wantFiles(t, root, map[string]string{
				"usr/bin/server.real": serverScript, "usr/lib/library.so": "library", lib + "/server/data": "data",
				"usr/bin/parley-server": "-> /usr/bin/server.real", "usr/lib/present.so": absent,
				"etc/server/installed-as": absent,
			})
			if lib != "/lib" {
				wantFiles(t, root, map[string]string{"lib": absent})
			}
			wantFiles(t, g.Host.DpkgDir, map[string]string{"status": dpkgStatus})
			if got := g.inBox(root, built, "parley-server"); got != "keydatalibrary" {
				t.Errorf("the package's program printed %q", got)
			}
		})
	}
}

func TestIMAGE6WhatTheHostHasNeedsNoSandboxAndNoNetwork(t *testing.T) {
	t.Parallel()
	g := aptRig(t)
	g.pretendHost(aptSource("mirror.test"))
	g.Sandbox = nil
	r := Request{Packages: []string{"present", "present=1", "virtual"}}
	_, built := g.mustBuild(r)
	digest, err := g.Digest(t.Context(), r)
	must(t, err)
	if !built.Empty || built.Digest != digest {
		t.Errorf("built %+v, and the look-up gave %s", built, digest)
	}
	write(t, g.Host.DpkgDir+"/status", 0o644, strings.Replace(dpkgStatus, "Version: 1", "Version: 2", 1))
	digest, err = g.Digest(t.Context(), r)
	must(t, err)
	if digest == built.Digest {
		t.Error("the digest stayed when the host was upgraded")
	}
}

func TestIMAGE6AnUnknownPackageIsNamed(t *testing.T) {
	t.Parallel()
	g := aptRig(t)
	g.pretendHost(aptSource("mirror.test"))
	_, _, err := g.build(Request{Packages: []string{"serv.r"}})
	wantError(t, err, "Unable to locate package serv.r")
}

func TestIMAGE6AHostWithoutAptSaysSo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, _, err := newRig(t).build(Request{Packages: []string{"git"}})
	wantError(t, err, "no apt", "add `image:")
}

func TestIMAGE5APackagesNameIsNeverAnOptionAPatternOrAPath(t *testing.T) {
	t.Parallel()
	must(t, checkNames([]string{"g++", "libc6:arm64", "python3.11", "redis=5:7.0.15-1~deb12u1"}))
	for _, name := range []string{"", "-y", "git-", "git=1-", "./a.deb", "?installed", "lib*", "a b", "git\n", "$(id)"} {
		wantError(t, checkNames([]string{name}), "not a package's name")
	}
}

func TestIMAGE6OnlyAlternativesThatAreWrittenOutCount(t *testing.T) {
	t.Parallel()
	const script = `update-alternatives --install /bin/vi vi /bin/nvi 5 # --slave /no no /no
	# update-alternatives --install /no no /no 99
	update-alternatives --install "/bin/vi" vi '/bin/vim' 50 \
		--slave /bin/ex ex /bin/vim --slave /bin/$name $name /bin/vim; fi`
	want := []alternative{{"/bin/vi", "/bin/vim", 50}, {"/bin/ex", "/bin/vim", 50}, {"/bin/vi", "/bin/nvi", 5}}
	if got := alternativesIn(script); !slices.Equal(got, want) {
		t.Errorf("found %v", got)
	}
	words := rapid.SampledFrom(strings.Split("update-alternatives --install --slave /a /$b c 1 \\\n \n", " "))
	rapid.Check(t, func(t *rapid.T) {
		for _, a := range alternativesIn(strings.Join(rapid.SliceOfN(words, 0, 40).Draw(t, "words"), " ")) {
			if a.link != "/a" || a.target != "/a" {
				t.Fatalf("found %v", a)
			}
		}
	})
}
