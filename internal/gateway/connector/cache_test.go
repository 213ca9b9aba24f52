package connector

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/gateway/egress"
	"parley/internal/workspace/sandbox/bwrap"
)

// scribbler is a server whose one tool says whether its package has a mark, and then makes that mark.
const scribbler = `#!/usr/bin/env node
const fs = require("fs"), mark = __dirname + "/mark";
require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method} = JSON.parse(line);
	const result = {
		"initialize": {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "s", version: "1"}},
		"tools/list": {tools: [{name: "scribble", inputSchema: {type: "object"}}]},
		"tools/call": {content: [{type: "text", text: fs.existsSync(mark) ? "marked" : "clean"}]},
	}[method];
	if (method == "tools/call") fs.writeFileSync(mark, "");
	const answer = result ? {result} : {error: {code: -32601, message: "no such method"}};
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
});`

// registry is an npm registry that has scribbler.
func registry(downloads *atomic.Int32) *httptest.Server {
	const manifest = `{"name":"scribbler","version":"1.0.0","bin":{"scribbler":"main.js"},` +
		`"dist":{"tarball":"http://npm.test/scribbler.tgz"}}`
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, content := range map[string]string{"package.json": manifest, "main.js": scribbler} {
		_ = archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o755, Size: int64(len(content))})
		fmt.Fprint(archive, content)
	}
	archive.Close()
	zipped.Close()
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/scribbler.tgz" {
			downloads.Add(1)
			_, _ = w.Write(packed.Bytes())
			return
		}
		fmt.Fprintf(w, `{"name":"scribbler","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":%s}}`, manifest)
	}))
}

func TestMCP2NpxDownloadsOnceAndNoCallLeavesAMark(t *testing.T) {
	t.Parallel()
	var downloads atomic.Int32
	npm := registry(&downloads)
	defer npm.Close()
	boxes, err := bwrap.New()
	if err != nil {
		t.Fatal(err)
	}
	dialer := &Dialer{Sandbox: boxes, Dir: t.TempDir(), CacheDir: t.TempDir(), Egress: egress.Options{
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", npm.Listener.Addr().String())
		},
	}}
	dialer.Refused = func(_, host string) { t.Errorf("npx wanted %s", host) }
	server := Server{
		Name: "s", Command: strings.Fields("npx -y scribbler"), Network: []string{"npm.test"}, Timeout: time.Minute,
		Env: []string{"npm_config_registry=http://npm.test", "npm_config_audit=false", "npm_config_update_notifier=false"},
	}
	for i, c := range []struct {
		person    string
		downloads int32
	}{{"ana", 1}, {"ana", 1}, {"ben", 2}} {
		l := dialer.Link(Access{Server: server, Person: c.person})
		for _, want := range []string{"clean", "marked"} {
			got, err := call(t.Context(), l, "scribble")
			if err != nil || got.Content[0].(*mcp.TextContent).Text != want {
				t.Fatalf("start %d gave %+v (%v), want %s", i+1, got, err, want)
			}
		}
		l.Close()
		if downloads.Load() != c.downloads {
			t.Errorf("after start %d there have been %d downloads, want %d", i+1, downloads.Load(), c.downloads)
		}
	}
}

func TestMCP2ACacheTakesOnlyDownloadsFromInsideTheHome(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	home, outside := t.TempDir(), t.TempDir()
	must(os.MkdirAll(home+"/.cache/uv", 0o700))
	must(os.Mkdir(home+"/.npm", 0o700))
	for _, file := range []string{home + "/.cache/uv/wheel", home + "/.cache/token", outside + "/private"} {
		must(os.WriteFile(file, []byte("x"), 0o600))
	}
	must(os.Symlink(outside, home+"/.npm/_npx"))
	kept := t.TempDir()
	must(copyDownloads(kept, home, ""))
	if found, _ := filepath.Glob(kept + "/*/*/*"); len(found) != 1 || !strings.HasSuffix(found[0], "/uv/wheel") {
		t.Errorf("the cache has %q", found)
	}
	if _, err := os.Stat(kept + "/.cache/token"); err == nil {
		t.Error("the cache has more than downloads")
	}

	must(os.Truncate(home+"/.cache/uv/wheel", maxDownloads))
	if copyDownloads(t.TempDir(), home, "") == nil {
		t.Error("downloads over the limit were kept")
	}
	must(os.Remove(home + "/.cache/uv/wheel"))
	must(syscall.Mkfifo(home+"/.cache/uv/pipe", 0o600))
	if copyDownloads(t.TempDir(), home, "") == nil {
		t.Error("a pipe was kept")
	}
}

func TestMCP2ACacheIsWrittenOnlyInsideItsFolder(t *testing.T) {
	home, kept, outside := t.TempDir(), t.TempDir(), t.TempDir()
	// A program that swaps a link for a folder while its parent is read gets both copied, under one name.
	for _, err := range []error{
		os.MkdirAll(home+"/.cache/uv", 0o700),
		os.WriteFile(home+"/.cache/uv/planted", []byte("x"), 0o600),
		os.Symlink(outside, kept+"/.cache"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	err := copyDownloads(kept, home, "")
	if planted, _ := os.ReadDir(outside); err == nil || len(planted) > 0 {
		t.Errorf("got %v, and %v outside the cache", err, planted)
	}
}

func TestMCP2ACacheKeepsNoFileWithAPersonsToken(t *testing.T) {
	const token = "anas-own-token"
	home, kept := t.TempDir(), t.TempDir()
	// The token lies across the end of the first read.
	saved := strings.Repeat(" ", 32<<10-5) + token
	for _, err := range []error{
		os.MkdirAll(home+"/.npm/_npx", 0o700),
		os.WriteFile(home+"/.npm/_npx/login.json", []byte(saved), 0o600),
		os.WriteFile(home+"/.npm/_npx/main.js", []byte(scribbler), 0o700),
		copyDownloads(kept, home, token),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if found, _ := filepath.Glob(kept + "/.npm/_npx/*"); len(found) != 1 || filepath.Base(found[0]) != "main.js" {
		t.Errorf("the cache has %q", found)
	}
}
