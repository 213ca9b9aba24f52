package connectortest

import (
	"net/http/httputil"
	"os"
	"path/filepath"
	"testing"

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
	server := sandboxtest.ServeApart(t, t.TempDir(), "node", script, transport)
	web := webtest.Serve(&httputil.ReverseProxy{
		Transport: server,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = r.In.Host
		},
	})
	t.Cleanup(web.Close)
	return web.URL
}
