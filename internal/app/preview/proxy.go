package preview

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"parley/internal/workspace/sandbox"
)

// connectWithin bounds the wait for a server that takes no more connections.
const connectWithin = time.Minute

// Proxy passes requests on to the servers in sandboxes, with WebSockets.
type Proxy struct{ transport *http.Transport }

// dialKey names a request's way into its sandbox, in its context.
type dialKey struct{}

type dialer func(context.Context) (net.Conn, error)

// NewProxy returns a proxy that keeps a few connections to each target for a while.
func NewProxy() *Proxy {
	return &Proxy{transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, connectWithin)
			defer cancel()
			return ctx.Value(dialKey{}).(dialer)(ctx)
		},
		DisableCompression:     true,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}}
}

// Serve answers a request from the server at the origin's port, until the request's context ends. It returns an error,
// such as sandbox.ErrNoListener, only if it has written nothing.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, at Origin, box sandbox.Listeners) (failure error) {
	dial := dialer(func(ctx context.Context) (net.Conn, error) { return box.Dial(ctx, at.Port) })
	proxy := httputil.ReverseProxy{
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ErrorHandler:  func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		Rewrite: func(request *httputil.ProxyRequest) {
			// Connections are kept by the URL's host, so that is the target's own.
			request.Out.URL.Scheme = "http"
			request.Out.URL.Host = at.Target.String()
			request.Out.URL.RawQuery = request.In.URL.RawQuery
			at.rewriteRequest(request.Out)
		},
		ModifyResponse: func(response *http.Response) error {
			at.rewriteResponse(response.Header)
			return nil
		},
	}
	proxy.ServeHTTP(finalOnly{w}, r.WithContext(context.WithValue(r.Context(), dialKey{}, dial)))
	return failure
}

// finalOnly drops informational answers, such as early hints, whose headers nothing has rewritten.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }
