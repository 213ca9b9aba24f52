// Package console serves the pages on which people talk with agents and run the installation.
// It has no access checks of its own: every page goes through ops.
package console

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"

	"parley/internal/app/ops"
	"parley/internal/people/account"
	"parley/internal/store"
)

// Console holds what the pages share.
type Console struct {
	Ops *ops.Service
	// Store and Accounts are for signing in, which comes before any operation, and for hearing of changes.
	Store    *store.Store
	Accounts account.Registry
	// URL is where people reach the console.
	URL string
	// PreviewDomain is empty while previews are under localhost.
	PreviewDomain string
	OIDC          account.OIDC
	// Transport reaches the identity provider.
	Transport http.RoundTripper
	// Xterm gives the paths of xterm.js's files by the names that pages use, or nil if it is not installed.
	Xterm func() map[string]string
	// Closing ends the streams, which would never end by themselves.
	Closing context.Context
	Log     *slog.Logger
}

//go:embed static
var static embed.FS

// version changes with the styles and scripts, so that a browser can keep them.
var version = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(static, "static/*")
	for _, name := range names {
		content, _ := static.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("?%.4x", sum.Sum(nil))
})

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler serves the console's pages, styles and scripts.
func (c Console) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{name}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=86400")
		http.ServeFileFS(w, r, static, "static/"+r.PathValue("name"))
	})
	missing := Route{Pattern: "/", Public: true, serve: noSuchPage}
	for _, route := range append(Routes(), missing) {
		mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(route, w, r) })
	}
	return c.guarded(mux)
}

func noSuchPage(*visit) error { return &ops.Refusal{Fault: ops.NotFound, Say: "there is no such page"} }
