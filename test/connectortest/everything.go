package connectortest

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"parley/internal/lib/unixsock"
	"parley/test/sandboxtest"
	"parley/test/webtest"
)

// Everything finds the protocol's reference server, which `make test` installs: its folder, and its script.
func Everything(t testing.TB) (dir, script string) {
	t.Helper()
	for top, _ := os.Getwd(); top != "/"; top = filepath.Dir(top) {
		if dir, err := filepath.EvalSymlinks(top + "/.tools/server-everything-2026.8.31"); err == nil {
			return dir, dir + "/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
		}
	}
	t.Fatal("server-everything is not installed; run `make test`")
	return "", ""
}

// ServeEverything runs that server with the transport "sse" or "streamableHttp", and gives its address on loopback.
// The program would listen on every interface, so it gets a Unix socket for its port, and a network of its own.
func ServeEverything(t *testing.T, transport string) (url string) {
	t.Helper()
	_, script := Everything(t)
	dir := t.TempDir()
	cmd := exec.Command("bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev",
		"--bind", dir, dir, "--chdir", dir, "node", script, transport)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "PORT=./socket"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()         // it was killed
	})
	socket := filepath.Join(dir, "socket")
	sandboxtest.Eventually(t, "server-everything listens", func() bool {
		_, err := os.Stat(socket)
		return err == nil
	})
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return unixsock.Dial(ctx, socket) }
	web := webtest.Serve(&httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = r.In.Host
		},
	})
	t.Cleanup(web.Close)
	return web.URL
}
