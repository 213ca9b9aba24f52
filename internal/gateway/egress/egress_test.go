package egress_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"parley/internal/gateway/egress"
	"parley/internal/lib/live"
)

// outcome is what one request did. Nothing is ever resolved or dialled for real.
type outcome struct{ body, resolved, dialled, refused string }

func fetch(t *testing.T, network []string, link string, answers ...string) outcome {
	t.Helper()
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "page", r.Header.Get("Authorization"), r.Header.Get("X-Forwarded-For"))
	}))
	if strings.HasPrefix(link, "https") {
		site.StartTLS()
	} else {
		site.Start()
	}
	defer site.Close()

	var o outcome
	proxy := httptest.NewServer(egress.New(egress.Options{
		Network: network,
		Refused: func(entry string) { o.refused = entry },
		Own:     func(a netip.AddrPort) bool { return a.Port() == 7700 },
		Resolve: func(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
			o.resolved = host
			for _, a := range answers {
				addrs = append(addrs, netip.MustParseAddr(a))
			}
			return addrs, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			o.dialled = address
			return net.Dial("tcp", site.Listener.Addr().String())
		},
	}))
	through, _ := url.Parse(proxy.URL)
	client := http.Client{Transport: &http.Transport{
		Proxy:             http.ProxyURL(through),
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	}}
	var body []byte
	if resp, err := client.Get(link); err == nil {
		if resp.StatusCode == http.StatusOK {
			body, _ = io.ReadAll(resp.Body)
		}
		resp.Body.Close()
	}
	proxy.Close()
	o.body = string(body)
	return o
}

const public = "203.0.113.7"

func TestLIFE1OnlyListedHostsAreReached(t *testing.T) {
	network := []string{"Docs.Example.com", "*.pkg.example", "git.example:2222"}
	for link, want := range map[string]outcome{
		"https://docs.example.com/":      {"page", "docs.example.com", public + ":443", ""},
		"http://DOCS.example.com./":      {"page", "docs.example.com", public + ":80", ""},
		"https://a.b.pkg.example/":       {"page", "a.b.pkg.example", public + ":443", ""},
		"https://git.example:2222/":      {"page", "git.example", public + ":2222", ""},
		"https://git.example/":           {refused: "git.example"},
		"https://docs.example.com:22/":   {refused: "docs.example.com:22"},
		"https://pkg.example/":           {refused: "pkg.example"},
		"http://evilpkg.example/":        {refused: "evilpkg.example"},
		"https://docs.example.com.evil/": {refused: "docs.example.com.evil"},
		"https://" + public + "/":        {refused: public},
		"https://*.pkg.example/":         {},
		"https://<!here>/":               {},
	} {
		if got := fetch(t, network, link, public); got != want {
			t.Errorf("%s: got %+v, want %+v", link, got, want)
		}
	}
}

func TestLIFE1APrivateAddressNeedsItsExactName(t *testing.T) {
	for _, private := range []string{
		"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.169.254", "100.100.100.200",
		"::1", "::", "fd00:ec2::254", "fe80::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::",
	} {
		got := fetch(t, []string{"*.corp.example"}, "http://db.corp.example/", public, private)
		if got.dialled != "" || got.refused != "db.corp.example" {
			t.Errorf("%s by a wildcard: %+v", private, got)
		}
	}
	if got := fetch(t, []string{"db.corp.example"}, "http://db.corp.example/", "10.1.2.3"); got.dialled != "10.1.2.3:80" {
		t.Errorf("by its name: %+v", got)
	}
	if got := fetch(t, []string{"self.example:7700"}, "http://self.example:7700/", "127.0.0.1"); got.dialled != "" {
		t.Errorf("Parley's own port: %+v", got)
	}
}

func TestValidEntry(t *testing.T) {
	for entry, want := range map[string]bool{
		"example.com": true, "*.example.com": true, "example.com:8443": true, "10.0.0.1": true, "[fd00::1]:80": true,
		"": false, "*": false, "https://example.com": false, "example.com/path": false,
		"a.*.com": false, "example.com:0": false, "a b": false,
	} {
		if egress.ValidEntry(entry) != want {
			t.Errorf("%q: want %v", entry, want)
		}
	}
}

func TestLIFE4AnOpenConnectionIsCutWhenItsHostIsTakenAway(t *testing.T) {
	network, hungUp := live.Of(egress.Rules{Network: []string{"docs.example"}}), make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		network.Set(egress.Rules{})
		<-r.Context().Done()
		close(hungUp)
	}))
	defer site.Close()
	proxy := egress.New(egress.Options{
		Network: network.Get().Network, Current: network.Watch,
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(public)}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", site.Listener.Addr().String())
		},
	})
	proxy.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://docs.example/", nil))
	<-hungUp
}
