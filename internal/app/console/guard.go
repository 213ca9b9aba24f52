package console

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"parley/internal/app/preview"
)

// guard sets the headers that keep a page of Parley's from every other origin. A preview may be on the same site, where
// a browser's defaults hold less apart.
func guard(h http.Header) {
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// guarded refuses the requests that someone else's page makes in a visitor's name. Such a page can only link here.
func (c Console) guarded(next http.Handler) http.Handler {
	own := c.ownURL()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A name that someone else controls could be pointed at this server.
		host := (&url.URL{Host: r.Host}).Hostname()
		if net.ParseIP(host) == nil && host != "localhost" && !strings.EqualFold(host, own.Hostname()) {
			http.Error(w, "Parley does not answer to that name. To use it, set public_url.", http.StatusMisdirectedRequest)
			return
		}
		guard(w.Header())
		followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
		if c.fromElsewhere(r) && !followsLink {
			http.Error(w, "Parley takes no cross-origin request.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (c Console) ownURL() *url.URL {
	own, _ := url.Parse(c.URL) // the configuration has checked it
	return own
}

// fromElsewhere also knows the console by its configured address, since a proxy may change Host.
func (c Console) fromElsewhere(r *http.Request) bool {
	own := c.ownURL()
	return preview.FromElsewhere(r, own.Scheme+"://"+own.Host)
}

// hostOnly gives a cookie's name the prefix with which no other host of the site can set it. That needs TLS.
func hostOnly(name string, secure bool) string {
	if secure {
		return "__Host-" + name
	}
	return name
}
