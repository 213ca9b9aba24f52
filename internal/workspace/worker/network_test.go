package worker_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
	"parley/internal/lib/live"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/internal/workspace/sandbox/landlock"
	"parley/internal/workspace/worker"
	"parley/test/egresstest"
)

const registryToken = "npm_9c1f7e55d0a2b6"

var privateRegistry = egress.Credential{Host: "private.test", Header: "Authorization", Value: "Bearer " + registryToken}

// registry serves files under the names of the public registries, and to those with the token as private.test.
type registry struct {
	files  map[string]string
	git    http.Handler
	audits atomic.Int32
	writes atomic.Int32
}

func (g *registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, found := g.files[r.URL.Path]
	switch {
	case r.Host == "private.test" && r.Header.Get("Authorization") != privateRegistry.Value:
		http.Error(w, "sign in", http.StatusUnauthorized)
	case strings.HasPrefix(r.URL.Path, "/lib.git/"):
		g.git.ServeHTTP(w, r)
	case r.URL.Path == "/-/npm/v1/security/advisories/bulk":
		g.audits.Add(1)
		fmt.Fprint(w, "{}")
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		g.writes.Add(1)
	case found:
		w.Header().Set("Content-Type", http.DetectContentType([]byte(content)))
		fmt.Fprint(w, content)
	default:
		http.NotFound(w, r)
	}
}

func tarball(files map[string]string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, content := range files {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		fmt.Fprint(archive, content)
	}
	archive.Close()
	zipped.Close()
	return packed.String()
}

func zipFile(files map[string]string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range files {
		file, _ := archive.Create(name)
		fmt.Fprint(file, content)
	}
	archive.Close()
	return packed.String()
}

// npmPackage returns the files with which a host serves a package.
func npmPackage(host, name, source string) map[string]string {
	packed := tarball(map[string]string{
		"package/package.json": fmt.Sprintf(`{"name":%q,"version":"1.0.0"}`, name),
		"package/index.js":     source,
	})
	sum := sha512.Sum512([]byte(packed))
	const document = `{"name":%[1]q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":%[1]q,"version":"1.0.0",` +
		`"dist":{"tarball":"https://%[2]s/%[1]s.tgz","integrity":"sha512-%[3]s"}}}}`
	return map[string]string{
		"/" + name:          fmt.Sprintf(document, name, host, base64.StdEncoding.EncodeToString(sum[:])),
		"/" + name + ".tgz": packed,
	}
}

func newRegistry(t *testing.T) *registry {
	const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>parent</artifactId>` +
		`<version>1</version><packaging>pom</packaging></project>`
	g := &registry{files: map[string]string{
		"/page":                         "the page",
		"/acme.test/lib/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/acme.test/lib/@v/v1.0.0.mod":  "module acme.test/lib\n",
		"/acme.test/lib/@v/v1.0.0.zip":  zipFile(map[string]string{"acme.test/lib@v1.0.0/go.mod": "module acme.test/lib\n"}),
		"/simple/lib/":                  `<!DOCTYPE html><a href="/lib-1.0-py3-none-any.whl">lib-1.0-py3-none-any.whl</a>`,
		"/lib-1.0-py3-none-any.whl": zipFile(map[string]string{
			"lib-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n",
			"lib-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		}),
		"/maven2/acme/parent/1/parent-1.pom": pom,
	}}
	maps.Copy(g.files, npmPackage("private.test", "@acme/lib", `console.log("private")`))
	maps.Copy(g.files, npmPackage("registry.npmjs.org", "open", `console.log("open")`))

	repos := t.TempDir()
	create := exec.Command("bash", "-ec", `git init -q lib.git; cd lib.git
		git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m first`)
	create.Dir = repos
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	git, _ := exec.LookPath("git")
	g.git = &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repos, "GIT_HTTP_EXPORT_ALL=1"},
	}
	return g
}

// openOnWeb opens a worker whose every connection ends at a site of the test's own.
func openOnWeb(t testing.TB, boxes sandbox.Sandbox, site http.Handler, a agent.Agent) (*worker.Worker, string) {
	web := egresstest.Start(t, site,
		"private.test", "tunnel.test", "registry.npmjs.org", "proxy.golang.org", "pypi.org", "repo.maven.apache.org")
	dir := t.TempDir()
	guard := disk.NewGuard(dir, disk.SpaceOf(dir), slog.New(slog.DiscardHandler))
	launcher := &worker.Launcher{Dir: dir, Disk: guard, Sandbox: boxes, Egress: web.Egress}
	spec := worker.Spec{Dir: launcher.Folder("c"), Agent: a, Agents: live.Of(agent.Set{a.ID: a})}
	w, err := launcher.Open(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return w, dir
}

// bubblewrap hides the host's certificates, as an image may have none.
func bubblewrap(t testing.TB) sandbox.Sandbox {
	boxes, err := bwrap.New("/etc/ssl/certs")
	if err != nil {
		t.Fatal(err)
	}
	return boxes
}

func shell(t testing.TB, w *worker.Worker, script string) string {
	t.Helper()
	output, err := w.Shell(t.Context(), "-ec", "exec 2>&1\n"+script)
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return output
}

func developer(t *testing.T) agent.Agent {
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return agent.Agent{
		Network:     []string{egress.Registries, "tunnel.test"},
		Credentials: []egress.Credential{privateRegistry},
		Mounts:      []string{strings.TrimSpace(string(goRoot))},
	}
}

func TestNET4RealToolsTrustTheGatewayWithNoSetUp(t *testing.T) {
	// tunnel.test is not looked into, and has a certificate from the server's private authority.
	const pages = " https://private.test/page https://pypi.org/page https://tunnel.test/page"
	const allPages = "the pagethe pagethe page"
	for program, c := range map[string]struct{ script, want string }{
		"curl": {"curl -sS" + pages, allPages},
		"wget": {"wget -qO-" + pages, allPages},
		"git":  {"git clone -q https://private.test/lib.git; git -C lib log --format=%s", "first"},
		"go":   {"GONOSUMDB=acme.test go mod download -json acme.test/lib@v1.0.0", `"Sum": "h1:`},
		"node": {`node -e 'require("http").request(process.env.HTTPS_PROXY, {method: "CONNECT", path: "pypi.org:443"})
			.on("connect", (_, socket) => require("https").get("https://pypi.org/page", {socket, agent: false},
			page => page.pipe(process.stdout))).end()'`, "the page"},
		"pip": {"pip download --disable-pip-version-check -i https://private.test/simple lib", "downloaded lib"},
		"mvn": {`echo '<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><parent><groupId>acme` +
			`</groupId><artifactId>parent</artifactId><version>1</version></parent></project>' >pom.xml
			mvn -B validate`, "BUILD SUCCESS"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			w, dir := openOnWeb(t, bubblewrap(t), newRegistry(t), developer(t))
			if _, err := w.Shell(t.Context(), "-c", "command -v "+program); err != nil {
				t.Skipf("the sandbox has no %s", program)
			}
			got := shell(t, w, "test ! -e /etc/ssl/certs/ca-certificates.crt\n"+c.script+"; env >~/env")
			if !strings.Contains(got, c.want) {
				t.Errorf("got %s", got)
			}
			shell(t, w, "chmod -R u+w ~")
			wantErased(t, dir, registryToken)
			wantErased(t, dir, "PRIVATE KEY")
		})
	}
}

func TestNET5NpmInstallsAndAuditsButCannotPublish(t *testing.T) {
	t.Parallel()
	site := newRegistry(t)
	w, dir := openOnWeb(t, bubblewrap(t), site, developer(t))
	got := shell(t, w, `echo '{"name":"app","version":"1.0.0"}' >package.json
		printf '%s\n' @acme:registry=https://private.test/ //registry.npmjs.org/:_authToken=thief >.npmrc
		export npm_config_fetch_retries=0 npm_config_update_notifier=false
		npm install @acme/lib open
		node -e 'require("@acme/lib"); require("open")'
		npm publish || true`)
	for _, want := range []string{"found 0 vulnerabilities", "private\nopen\n", "registry.npmjs.org is read-only here"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
	if site.audits.Load() != 1 || site.writes.Load() != 0 {
		t.Errorf("the registry had %d audits and %d writes", site.audits.Load(), site.writes.Load())
	}
	wantErased(t, dir, registryToken)
}

func TestNET4TheTrustedFilesAreReadOnlyAndDoNotLast(t *testing.T) {
	t.Parallel()
	kinds := []sandbox.Sandbox{bubblewrap(t)}
	if boxes, err := landlock.New(); err == nil {
		kinds = append(kinds, boxes)
	}
	for _, boxes := range kinds {
		w, dir := openOnWeb(t, boxes, newRegistry(t), developer(t))
		got := shell(t, w, `curl -sS https://private.test/page; (echo >>"$SSL_CERT_FILE") 2>/dev/null || echo " kept"`)
		if got != "the page kept\n" {
			t.Errorf("%T: got %s", boxes, got)
		}
		for _, name := range sandbox.Lasting {
			if entries, err := os.ReadDir(filepath.Join(dir, "conversations/c", name)); err != nil || len(entries) > 0 {
				t.Errorf("%T: %s has %v: %v", boxes, name, entries, err)
			}
		}
	}
}
