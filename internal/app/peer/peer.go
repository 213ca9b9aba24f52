// Package peer passes a request on to the node that has its conversation. That node checks the request's cookie or
// token itself, as if it had come there first.
package peer

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"time"

	"parley/internal/lib/secret"
	"parley/internal/pipeline/visit"
)

const (
	// hopsHeader counts the nodes that have passed a request on.
	hopsHeader = "Parley-Hops"
	// maxHops allows for a conversation that moves while the request is on its way.
	maxHops = 2
	// ownerHeader vouches for a request that came through the owner's socket, which has no token.
	ownerHeader = "Parley-Owner"
	vouchFor    = time.Minute
)

// Forwarder is one node's way to the others.
type Forwarder struct {
	// Node is this node's id.
	Node      string
	Sealer    *secret.Sealer
	Transport http.RoundTripper
	Log       *slog.Logger
}

// Forward answers the request from another node if err is a *visit.Elsewhere, and reports whether it was. The
// request's body must be unread. WebSockets pass too.
func (f *Forwarder) Forward(w http.ResponseWriter, r *http.Request, err error) bool {
	return f.forward(w, r, err, false)
}

// ForwardAsOwner is Forward for a request that came through the owner's socket.
func (f *Forwarder) ForwardAsOwner(w http.ResponseWriter, r *http.Request, err error) bool {
	return f.forward(w, r, err, true)
}

func (f *Forwarder) forward(w http.ResponseWriter, r *http.Request, err error, asOwner bool) bool {
	to, ok := errors.AsType[*visit.Elsewhere](err)
	if !ok {
		return false
	}
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		if r.Context().Err() == nil {
			f.Log.Error("cannot reach another node; check its `node_address`", "node", to.Node, "address", to.Address,
				"err", err)
		}
		http.Error(w, "The server that has this conversation cannot be reached.", http.StatusBadGateway)
	}
	hops, _ := strconv.ParseUint(r.Header.Get(hopsHeader), 10, 8) // a request from outside has none
	if hops >= maxHops {
		fail(w, r, errors.New("the request is going round in circles"))
		return true
	}
	// The other node sets its own.
	clear(w.Header())
	proxy := httputil.ReverseProxy{
		Transport: f.Transport, FlushInterval: -1, ErrorHandler: fail,
		ErrorLog: slog.NewLogLogger(f.Log.Handler(), slog.LevelWarn),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(&url.URL{Scheme: "http", Host: to.Address})
			p.Out.Host = p.In.Host
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			p.Out.Header.Set(hopsHeader, strconv.FormatUint(hops+1, 10))
			if asOwner {
				until := time.Now().Add(vouchFor).Format(time.RFC3339)
				p.Out.Header.Set(ownerHeader, f.Sealer.Seal(vouched(to.Node, p.In), []byte(until)))
			}
		},
	}
	proxy.ServeHTTP(w, r)
	return true
}

// FromOwner reports whether another node has just passed on this very request from its owner's socket.
func (f *Forwarder) FromOwner(r *http.Request) bool {
	sealed := r.Header.Get(ownerHeader)
	if sealed == "" {
		return false
	}
	opened, err := f.Sealer.Open(vouched(f.Node, r), sealed)
	if err != nil {
		return false
	}
	until, err := time.Parse(time.RFC3339, string(opened))
	return err == nil && time.Now().Before(until)
}

func vouched(node string, r *http.Request) string {
	return fmt.Sprintf("owner's request to %s: %s %s", node, r.Method, r.URL.RequestURI())
}
