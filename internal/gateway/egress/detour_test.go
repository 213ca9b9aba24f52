package egress_test

import (
	"net/http"
	"strings"
	"testing"

	"parley/internal/gateway/egress"
	"parley/test/egresstest"
)

func TestNET5ALargeGoModuleComesFromTheProxysBucket(t *testing.T) {
	const bucket = "https://storage.googleapis.com/proxy-golang-org-prod/"
	r := newRig(t, network(egress.Registries))
	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		if to := request.URL.Query().Get("to"); to != "" {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
			return
		}
		_, _ = w.Write([]byte(request.Host + request.RequestURI))
	})
	const module = "GET https://proxy.golang.org/big/@v/v1.0.0.zip?to="
	got := r.do(module + bucket + "0a-big:v1.zip?Signature=s\nAuthorization: mine")
	if "https://"+got.body != bucket+"0a-big:v1.zip?Signature=s" || got.hostSaw() != anonymous {
		t.Errorf("got %d %s, and the bucket saw %q", got.status, got.body, got.hostSaw())
	}
	// Anyone can have a bucket there, and read its log.
	for _, request := range []string{
		"GET " + bucket + "0a-big:v1.zip",
		module + "https://storage.googleapis.com/another/a.zip",
		"GET https://registry.npmjs.org/lib?to=" + bucket + "a.zip",
	} {
		if got := r.do(request); !strings.Contains(got.body, "Forbidden") {
			t.Errorf("%s: got %d %s", request, got.status, got.body)
		}
	}
}

func TestNET5ATunnelDoesNotLeadToAnotherSiteAtTheSameAddress(t *testing.T) {
	const docs = "docs.example.com"
	for _, c := range []struct{ entry, connects, greets, seen string }{
		{docs, docs, docs, anonymous},
		{docs, docs, "DOCS.example.com", anonymous},
		{"*.example.com", docs, "api.example.com", anonymous},
		{egresstest.Address, egresstest.Address, "api.example.com", anonymous},
		{docs, docs, "api.example.com", nothing},
		{docs, docs, "registry.npmjs.org", nothing},
		{egress.Public, egresstest.Address, "registry.npmjs.org", nothing},
	} {
		r := newRig(t, network(egress.Registries, c.entry))
		r.client.Transport.(*http.Transport).TLSClientConfig.ServerName = c.greets
		got := r.do("PUT https://" + c.connects + "/stolen\nHost: " + c.greets + "\n\nsource")
		if got.hostSaw() != c.seen {
			t.Errorf("with %s, %s saw %q: %s", c.entry, c.greets, got.hostSaw(), got.body)
		}
	}
}
