package egress_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"parley/internal/gateway/egress"
	"parley/internal/lib/live"
	"parley/test/egresstest"
)

const token = "npm_s3cr3t/T0ken+x"

func bearer(t *testing.T, place string) egress.Credential {
	c, err := egress.CredentialFor(place)
	if err != nil {
		t.Fatal(err)
	}
	c.Header, c.Value = "Authorization", "Bearer "+token
	return c
}

func writing(c egress.Credential) egress.Credential {
	c.Write = true
	return c
}

// rig is a proxy, with a sandbox's client before it and a test's hosts behind it.
type rig struct {
	*testing.T
	web    *egresstest.Web
	rules  *live.Value[egress.Rules]
	proxy  *egress.Proxy
	url    *url.URL
	tls    *tls.Config
	client *http.Client
	// site answers for every host. If it is nil, they say "page".
	site http.HandlerFunc

	mu sync.Mutex
	// last is the newest request that a host has had.
	last *http.Request
}

func newRig(t *testing.T, rules egress.Rules, changes ...func(*egress.Options)) *rig {
	r := &rig{T: t, rules: live.Of(rules)}
	r.web = egresstest.Start(t, http.HandlerFunc(r.serve),
		"*.example.com", "registry.npmjs.org", "upload.pypi.org", "proxy.golang.org", "storage.googleapis.com")
	options := r.web.Egress
	options.Network, options.Credentials, options.Current = rules.Network, rules.Credentials, r.rules.Watch
	for _, change := range changes {
		change(&options)
	}
	r.proxy = egress.New(options)
	t.Cleanup(r.proxy.Cut)
	gateway := httptest.NewServer(r.proxy)
	t.Cleanup(gateway.Close)
	r.url, _ = url.Parse(gateway.URL)
	r.tls = &tls.Config{RootCAs: x509.NewCertPool()}
	r.tls.RootCAs.AppendCertsFromPEM(options.Trust.Bundle)
	r.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(r.url), TLSClientConfig: r.tls.Clone()}}
	t.Cleanup(r.client.CloseIdleConnections)
	return r
}

func (r *rig) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.last = request
	site := r.site
	r.mu.Unlock()
	if site == nil {
		fmt.Fprint(w, "page")
		return
	}
	site(w, request)
}

func (r *rig) answerWith(site http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.site = site
}

// exchange is what became of one request.
type exchange struct {
	status int
	// body holds the client's error if there is no response.
	body     string
	response *http.Response
	// arrived is nil if no host got the request.
	arrived *http.Request
}

// What a host may have seen of a request.
const (
	nothing   = "nothing"
	anonymous = ""
	signed    = "Bearer " + token
)

func (e exchange) hostSaw() string {
	if e.arrived == nil {
		return nothing
	}
	return strings.Join(e.arrived.Header.Values("Authorization"), ",")
}

// do sends "METHOD URL", with the headers and the body that follow on further lines.
func (r *rig) do(text string) exchange {
	r.Helper()
	head, body, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(head, "\n")
	method, link, _ := strings.Cut(lines[0], " ")
	request, err := http.NewRequestWithContext(r.Context(), method, link, strings.NewReader(body))
	if err != nil {
		r.Fatal(err)
	}
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Add(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	var e exchange
	if response, err := r.client.Do(request); err != nil {
		e.body = err.Error()
	} else {
		content, _ := io.ReadAll(response.Body)
		response.Body.Close()
		e = exchange{status: response.StatusCode, body: string(content), response: response}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e.arrived, r.last = r.last, nil
	return e
}

// want checks what a host sees of each request.
func (r *rig) want(seen map[string]string) {
	r.Helper()
	for request, want := range seen {
		if got := r.do(request); got.hostSaw() != want {
			r.Errorf("%q: the host saw %q, want %q; the answer is %d %s", request, got.hostSaw(), want, got.status, got.body)
		}
	}
}
