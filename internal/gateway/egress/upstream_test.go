package egress_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/http/httpproxy"

	"parley/internal/gateway/egress"
	"parley/test/egresstest"
)

// companyProxy is the server's own proxy. It wants a password, and notes what it is asked for.
type companyProxy struct {
	dial func(ctx context.Context, network, address string) (net.Conn, error)

	mu    sync.Mutex
	asked []string
}

func (c *companyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("parley:p@ss")) {
		http.Error(w, "wrong: "+r.Header.Get("Proxy-Authorization"), http.StatusProxyAuthRequired)
		return
	}
	c.mu.Lock()
	c.asked = append(c.asked, r.Method+" "+r.RequestURI)
	c.mu.Unlock()
	if r.Method != http.MethodConnect {
		fmt.Fprint(w, "page")
		return
	}
	far, err := c.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer far.Close()
	near, buffered, _ := http.NewResponseController(w).Hijack()
	defer near.Close()
	fmt.Fprint(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	go io.Copy(near, far) //nolint:errcheck // it ends when either is closed
	_, _ = io.Copy(far, buffered)
}

func (c *companyProxy) take() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	asked := strings.Join(c.asked, ", ")
	c.asked = nil
	return asked
}

// behind puts the proxy at proxy.example.com, before all but direct.example.com. The server's resolver does not know
// the names with "unknown" in them, and gives those with "private" a private address.
func (c *companyProxy) behind(t *testing.T, proxyURL string) func(*egress.Options) {
	plain := httptest.NewServer(c)
	t.Cleanup(plain.Close)
	return func(o *egress.Options) {
		c.dial = o.Dial
		settings := httpproxy.Config{HTTPProxy: proxyURL, HTTPSProxy: proxyURL, NoProxy: "direct.example.com"}
		o.Upstream = settings.ProxyFunc()
		o.Own = func(a netip.AddrPort) bool { return a.Port() == 7700 }
		o.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address == "proxy.example.com:3128" {
				return net.Dial("tcp", plain.Listener.Addr().String())
			}
			return c.dial(ctx, network, address)
		}
		o.Resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
			switch {
			case strings.Contains(host, "unknown"):
				return nil, errors.New("no such host")
			case strings.Contains(host, "private"):
				return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
			}
			return []netip.Addr{netip.MustParseAddr(egresstest.Address)}, nil
		}
	}
}

const proxyURL = "http://parley:p%40ss@proxy.example.com:3128"

func TestNET7AllowedTrafficGoesThroughTheServersProxy(t *testing.T) {
	const wildcard, refused, direct = "*.example.com", "refused", ""
	for _, c := range []struct{ entry, link, want string }{
		{"unknown.example.com", "https://unknown.example.com/", "CONNECT unknown.example.com:443"},
		{"unknown.example.com", "http://unknown.example.com/a", "GET http://unknown.example.com/a"},
		{"private.example.com", "https://private.example.com/", "CONNECT private.example.com:443"},
		{egress.Registries, "https://registry.npmjs.org/", "CONNECT registry.npmjs.org:443"},
		{"direct.example.com", "https://direct.example.com/", direct},
		{"direct.example.com", "http://direct.example.com/", direct},
		{"a.example.com", "https://b.example.com/", refused},
		{"a.example.com", "http://b.example.com/", refused},
		{"private.example.com:7700", "http://private.example.com:7700/", refused},
		{wildcard, "https://a.example.com/", "CONNECT a.example.com:443"},
		{wildcard, "http://a.example.com/", "GET http://a.example.com/"},
		{wildcard, "https://private.example.com/", refused},
		{wildcard, "http://private.example.com/", refused},
		{wildcard, "https://unknown.example.com/", refused},
		{egress.Public, "https://a.example.com/", "CONNECT " + egresstest.Address + ":443"},
		{egress.Public, "http://a.example.com/", "CONNECT " + egresstest.Address + ":80"},
		{egress.Public, "https://private.example.com/", refused},
		{egress.Public, "http://unknown.example.com/", refused},
	} {
		company := &companyProxy{}
		got := newRig(t, network(c.entry), company.behind(t, proxyURL)).do("GET " + c.link)
		asked := company.take()
		if got.body != "page" {
			asked += refused
		}
		if asked != c.want {
			t.Errorf("%s under %s: got %q, want %q; the answer is %s", c.link, c.entry, asked, c.want, got.body)
		}
	}
}

func TestNET7ACredentialPassesTheServersProxyInsideTLS(t *testing.T) {
	company := &companyProxy{}
	r := newRig(t, with(bearer(t, "unknown.example.com")), company.behind(t, proxyURL))
	got := r.do("GET https://unknown.example.com/")
	if asked := company.take(); got.hostSaw() != signed || asked != "CONNECT unknown.example.com:443" {
		t.Fatalf("the host saw %q, and the proxy %q", got.hostSaw(), asked)
	}
	if password := got.arrived.Header.Get("Proxy-Authorization"); password != "" {
		t.Errorf("the host got %q", password)
	}
}

func TestNET7AProxyMaySpeakTLS(t *testing.T) {
	company := &companyProxy{}
	r := newRig(t, network("a.example.com"), company.behind(t, "https://parley:p%40ss@proxy.example.com"))
	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodConnect {
			company.ServeHTTP(w, request)
		}
	})
	got := r.do("GET https://a.example.com/")
	if asked := company.take(); got.status != http.StatusOK || asked != "CONNECT a.example.com:443" {
		t.Errorf("got %d %s, and the proxy saw %q", got.status, got.body, asked)
	}
}

func TestNET7AProxysRefusalIsNamedWithoutItsPage(t *testing.T) {
	company := &companyProxy{}
	r := newRig(t, network(egress.Registries), company.behind(t, "http://parley:stale@proxy.example.com:3128"))
	for _, scheme := range []string{"http", "https"} {
		const want = "The host could not be reached: the server's proxy answered 407 Proxy Authentication Required\n"
		if got := r.do("GET " + scheme + "://registry.npmjs.org/"); got.body != want {
			t.Errorf("%s: %s", scheme, got.body)
		}
	}
}

func TestNET8PublicAllowsTheWebAndNothingPrivate(t *testing.T) {
	entries := []string{egress.Public}
	for link, want := range map[string]outcome{
		"https://any.example/":      {"page", "any.example", public + ":443", ""},
		"http://any.example/":       {"page", "any.example", public + ":80", ""},
		"https://any.example:22/":   {refused: "any.example:22"},
		"https://any.example:7700/": {refused: "any.example:7700"},
	} {
		if got := fetch(t, entries, link, public); got != want {
			t.Errorf("%s: got %+v, want %+v", link, got, want)
		}
	}
	for _, private := range []string{"127.0.0.1", "10.1.2.3", "169.254.169.254", "::1", "::ffff:10.0.0.1"} {
		for _, link := range []string{"https://any.example/", "http://any.example/", "http://registry.npmjs.org/"} {
			if got := fetch(t, entries, link, public, private); got.dialled != "" || got.refused == "" {
				t.Errorf("%s at %s: %+v", link, private, got)
			}
		}
	}
}

func TestNET8TheServersOwnTransportIsUnderTheSameGuard(t *testing.T) {
	company := &companyProxy{}
	options := egresstest.Start(t, http.NotFoundHandler(), "*.example.com").Egress
	company.behind(t, proxyURL)(&options)
	client := http.Client{Transport: options.Transport("private.example.com", "*.cdn.example.com")}
	defer client.CloseIdleConnections()
	for link, want := range map[string]string{
		"https://private.example.com/":     "<nil>",
		"https://private.cdn.example.com/": "private.cdn.example.com has a private address",
		"http://private.cdn.example.com/":  "private.cdn.example.com has a private address",
		"https://other.example.com/":       "other.example.com is not in",
		"http://other.example.com/":        "other.example.com is not in",
	} {
		response, err := client.Get(link)
		if err == nil {
			response.Body.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", link, err)
		}
	}
	if asked := company.take(); asked != "CONNECT private.example.com:443" {
		t.Errorf("the proxy saw %q", asked)
	}
}
