package image

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"parley/internal/gateway/egress/trust"
	"parley/internal/workspace/disk"
	"parley/test/markdowntest"
	"parley/test/sandboxtest"
)

// TestMain keeps the tests from the sign-ins of whoever runs them.
func TestMain(m *testing.M) {
	for variable := range strings.FieldsSeq("HOME DOCKER_CONFIG XDG_CONFIG_HOME XDG_RUNTIME_DIR REGISTRY_AUTH_FILE") {
		os.Setenv(variable, "/nonexistent")
	}
	markdowntest.Seed()
	os.Exit(m.Run())
}

func TestIMAGE1AllOfItWorksForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	sandboxtest.AsOrdinaryUser(t, "^TestIMAGE(1A(nImage|Later)|2|5Packages|6Packages)")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, and should say %q", err, part)
		}
	}
}

// entry is a part of a layer.
type entry struct {
	tar.Header
	content string
}

var fileTime = time.Date(2020, 2, 2, 2, 2, 2, 0, time.UTC)

func file(name string, mode int64, content string) entry {
	size := int64(len(content))
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: size, ModTime: fileTime}, content}
}

func folder(name string, mode int64) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode}}
}

func symlink(name, target string) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

func hardLink(name, target string) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}}
}

func archiveOf(entries []entry) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		if err := w.WriteHeader(&e.Header); err != nil {
			panic(err)
		}
		_, _ = io.WriteString(w, e.content)
	}
	w.Close()
	return archive.Bytes()
}

// usable is the least that passes for a system.
var usable = []entry{file("bin/bash", 0o755, ""), file(glibcLoader[runtime.GOARCH], 0o755, "")}

func imageFor(t *testing.T, architecture string, layers ...[]entry) v1.Image {
	config := &v1.ConfigFile{OS: "linux", Architecture: architecture}
	config.Config.Env = []string{"PATH=/opt/bin:/usr/bin", "nonsense"}
	img, err := mutate.ConfigFile(empty.Image, config)
	must(t, err)
	for _, entries := range layers {
		img, err = mutate.AppendLayers(img, static.NewLayer(archiveOf(entries), types.DockerUncompressedLayer))
		must(t, err)
	}
	return img
}

func imageOf(t *testing.T, layers ...[]entry) v1.Image { return imageFor(t, runtime.GOARCH, layers...) }

// rig is a builder with a registry of its own, and a pretended internet that leads only to the test's servers.
type rig struct {
	*Builder
	t *testing.T
	// registry is the host and port from which images are pulled. They are pushed at another, which has no front.
	registry, pushTo string
	// front sees each request to the registry first, and reports whether it has answered.
	front func(w http.ResponseWriter, r *http.Request) bool
	log   bytes.Buffer
	// handler is the registry with its front.
	handler http.Handler
	trusted []*x509.Certificate

	mu sync.Mutex
	// addresses and servers are the internet: a name's address, and the loopback port that stands for an address.
	addresses map[string]netip.Addr
	servers   map[netip.Addr]string
	dialed    []string
	requests  []string
}

func newRig(t *testing.T) *rig {
	g := &rig{t: t, addresses: map[string]netip.Addr{}, servers: map[netip.Addr]string{}}
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	g.pushTo = serve(t, images)
	g.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		g.requests = append(g.requests, r.Method+" "+r.URL.Path)
		g.mu.Unlock()
		if g.front == nil || !g.front(w, r) {
			images.ServeHTTP(w, r)
		}
	})
	g.registry = serve(t, g.handler)
	g.Builder = &Builder{Transport: &http.Transport{DisableKeepAlives: true}, Room: disk.Room, Limits: DefaultLimits}
	g.Egress.Resolve = g.resolve
	g.Egress.Dial = g.dial
	return g
}

func serve(t *testing.T, handler http.Handler) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// secure serves https in a host's name, with a certificate that only the rig's builder trusts.
func (g *rig) secure(handler http.Handler, host string) (address string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(g.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(g.t, err)
	certificate, err := x509.ParseCertificate(der)
	must(g.t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	g.t.Cleanup(server.Close)
	g.trusted = append(g.trusted, certificate)
	g.Egress.Trust, err = trust.New(g.trusted)
	must(g.t, err)
	return server.Listener.Addr().String()
}

// host puts a server on the pretended internet, at every port of the address.
func (g *rig) host(name, address, server string) {
	g.addresses[name] = netip.MustParseAddr(address)
	g.servers[g.addresses[name]] = server
}

func (g *rig) resolve(_ context.Context, _, host string) ([]netip.Addr, error) {
	address, ok := g.addresses[host]
	if !ok {
		return nil, errors.New("no such host")
	}
	return []netip.Addr{address}, nil
}

func (g *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ip := netip.MustParseAddrPort(address).Addr()
	g.mu.Lock()
	g.dialed = append(g.dialed, ip.String())
	g.mu.Unlock()
	return new(net.Dialer).DialContext(ctx, network, g.servers[ip])
}

func (g *rig) wasDialed(address string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.dialed, address)
}

// asked reports whether the registry has had a request whose method and path hold a text.
func (g *rig) asked(text string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return strings.Contains(strings.Join(g.requests, "\n"), text)
}

// push stores an image or an index, and returns the name to pull it by.
func (g *rig) push(img remote.Taggable) string {
	tag, err := name.NewTag(g.pushTo + "/acme/dev:latest")
	must(g.t, err)
	must(g.t, remote.Push(tag, img, remote.WithTransport(&http.Transport{DisableKeepAlives: true})))
	return g.registry + "/acme/dev:latest"
}

// build checks what every build promises: a safe root and nothing else, or after a failure nothing at all.
func (g *rig) build(r Request) (root string, built Built, err error) {
	g.t.Helper()
	r.Dir = g.t.TempDir()
	r.Log = &g.log
	built, err = g.Build(g.t.Context(), r)
	left, _ := filepath.Glob(r.Dir + "/*")
	if err != nil {
		if len(left) > 0 {
			g.t.Errorf("a failed build left %v", left)
		}
		return "", built, err
	}
	if !slices.Equal(left, []string{r.root()}) {
		g.t.Errorf("the build left %v", left)
	}
	checkModes(g.t, r.root())
	return r.root(), built, nil
}

func (g *rig) mustBuild(r Request) (root string, built Built) {
	g.t.Helper()
	root, built, err := g.build(r)
	if err != nil {
		g.t.Fatalf("%v\n%s", err, &g.log)
	}
	return root, built
}

func checkModes(t testing.TB, root string) {
	must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		safe := []fs.FileMode{0o644, 0o755, fs.ModeDir | 0o755, fs.ModeSymlink | 0o777}
		if err == nil && !slices.Contains(safe, info.Mode()) {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

// absent stands for no file.
const absent = "(absent)"

// wantFiles compares each name with a file's content, or with "-> " and a link's target.
func wantFiles(t *testing.T, root string, want map[string]string) {
	t.Helper()
	for name, wanted := range want {
		got := absent
		path := filepath.Join(root, name)
		if target, err := os.Readlink(path); err == nil {
			got = "-> " + target
		} else if _, err := os.Lstat(path); err == nil {
			content, _ := os.ReadFile(path)
			got = string(content)
		}
		if got != wanted {
			t.Errorf("%s is %q, and should be %q", name, got, wanted)
		}
	}
}

// These addresses are never dialled: the rig's dialer goes to loopback in their place.
const publicAddress, privateAddress = "93.184.216.1", "10.0.0.1"
