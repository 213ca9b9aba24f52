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
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"parley/internal/app/ops"
	"parley/internal/people/account"
)

// Console holds what the pages share.
type Console struct {
	Ops *ops.Service
	// URL is where people reach the console.
	URL  string
	OIDC account.OIDC
	// Transport reaches the identity provider.
	Transport http.RoundTripper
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
	protection := http.NewCrossOriginProtection()
	own, _ := url.Parse(c.URL)
	// A proxy may change Host. Neither the parse nor this call fails, since the configuration has checked the URL.
	_ = protection.AddTrustedOrigin(own.Scheme + "://" + own.Host)
	guarded := protection.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A name that someone else controls could be pointed at this server.
		host := (&url.URL{Host: r.Host}).Hostname()
		if net.ParseIP(host) == nil && host != "localhost" && !strings.EqualFold(host, own.Hostname()) {
			http.Error(w, "Parley does not answer to that name. To use it, set public_url.", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", contentPolicy)
		guarded.ServeHTTP(w, r)
	})
}

func noSuchPage(*visit) error { return &ops.Refusal{Fault: ops.NotFound, Say: "there is no such page"} }
