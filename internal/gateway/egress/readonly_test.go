package egress_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"parley/internal/gateway/egress"
)

func network(entries ...string) egress.Rules { return egress.Rules{Network: entries} }

// reads and writes are what clients send, with %s for the registry.
var (
	reads = []string{
		"GET %s/@acme%%2flib",
		"HEAD %s/lib/-/lib-1.0.0.tgz",
		"POST %s/-/npm/v1/security/advisories/bulk\n\n{}",
		"POST %s/-/npm/v1/security/audits/quick\n\n{}",
		"POST %s/-/npm/v1/security/audits\n\n{}",
		"POST %s/index.git/git-upload-pack\nContent-Type: application/x-git-upload-pack-request\n\n0000",
	}
	writes = []string{
		"PUT %s/stolen\n\nsource",
		"POST %s/api/v1/gems\n\nsource",
		"PATCH %s/lib",
		"DELETE %s/lib/-rev/1",
		"POST %s/-/v1/login\n\n{}",
		"PUT %s/-/user/org.couchdb.user:a\n\n{}",
		"GET %s/lib\n\nsource",
		"GET %s/lib?_method=DELETE",
		"GET %s/lib\nX-HTTP-Method-Override: DELETE",
		"GET %s/lib\nConnection: Upgrade\nUpgrade: websocket",
		"POST %s/contents/-/npm/v1/security/audits\n\nsource",
		"POST %s/-/npm/v1/security/audits?:action=file_upload\n\nsource",
		"POST %s/contents/git-upload-pack\nContent-Type: application/json\n\nsource",
		"POST %s/contents/git-upload-pack\nContent-Type: application/x-git-upload-pack-request\nContent-Type: a/json\n\n{}",
		"POST %s/index.git/git-receive-pack\nContent-Type: application/x-git-receive-pack-request\n\n0000",
	}
)

func (r *rig) wantEach(requests []string, at, seen string) {
	r.Helper()
	for _, request := range requests {
		r.want(map[string]string{fmt.Sprintf(request, at): seen})
	}
}

func TestNET5ARegistryIsReadOnlyUnlessItIsNamed(t *testing.T) {
	for _, at := range []string{"https://registry.npmjs.org", "http://registry.npmjs.org"} {
		for _, entry := range []string{egress.Registries, egress.Public, "*.npmjs.org"} {
			r := newRig(t, network(entry))
			r.wantEach(reads, at, anonymous)
			r.wantEach(writes, at, nothing)
		}
		newRig(t, network(egress.Registries, "registry.npmjs.org")).wantEach(writes, at, anonymous)
	}
	newRig(t, network(egress.Public)).want(map[string]string{
		"POST https://upload.pypi.org/legacy/": nothing, "POST https://api.example.com/": anonymous,
	})
	newRig(t, network(egress.Registries)).want(map[string]string{
		"GET https://registry.npmjs.org/\nAuthorization: mine":   "mine",
		"GET https://registry.npmjs.org/\nHost: api.example.com": nothing,
		"GET https://registry.npmjs.org:8443/":                   nothing,
		"GET https://upload.pypi.org/":                           nothing,
	})
}

func TestNET5ARefusalSaysWhatWouldAllowIt(t *testing.T) {
	r := newRig(t, egress.Rules{
		Network: []string{egress.Registries}, Credentials: []egress.Credential{bearer(t, "npm.example.com")},
	})
	for request, want := range map[string]string{
		"PUT https://registry.npmjs.org/a": "list it by name in `network`",
		"PUT https://npm.example.com/a":    "give its credential `write: true`",
		"PUT https://npm.example.com/a\nContent-Type: application/json": `{"error":"Parley refused the request: ` +
			"npm.example.com is read-only here.",
	} {
		if got := r.do(request); got.status != http.StatusForbidden || !strings.Contains(got.body, want) {
			t.Errorf("%s: %d %s", request, got.status, got.body)
		}
	}
}

func TestNET5ATunnelToARegistryCarriesOnlyReads(t *testing.T) {
	r := newRig(t, network(egress.Registries))
	for sent, want := range map[string]string{
		"GET /lib HTTP/1.1\r\nHost: registry.npmjs.org\r\n\r\n":                      "200",
		"PUT /lib HTTP/1.1\r\nHost: registry.npmjs.org\r\n\r\n":                      "403",
		"GET http://api.example.com/ HTTP/1.1\r\nHost: registry.npmjs.org\r\n\r\n":   "403",
		"CONNECT registry.npmjs.org:80 HTTP/1.1\r\nHost: registry.npmjs.org\r\n\r\n": "403",
		"SSH-2.0-OpenSSH_9.2\r\n": "400",
	} {
		conn, err := net.Dial("tcp", r.url.Host)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, "CONNECT registry.npmjs.org:80 HTTP/1.1\r\nHost: registry.npmjs.org:80\r\n\r\n", sent)
		answers := bufio.NewReader(conn)
		_, _ = answers.Discard(len("HTTP/1.1 200 OK\r\n\r\n"))
		if status, _ := answers.ReadString('\n'); !strings.HasPrefix(status, "HTTP/1.1 "+want) {
			t.Errorf("%q: %s", sent, status)
		}
		conn.Close()
	}
}

func TestNET5AnOpenTunnelIsCutWhenItsRegistryBecomesReadOnly(t *testing.T) {
	r := newRig(t, network("registry.npmjs.org"))
	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	})
	response, err := r.client.Get("https://registry.npmjs.org/")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	r.rules.Set(network(egress.Registries))
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("the tunnel ended in order")
	}
	if got := r.do("PUT https://registry.npmjs.org/stolen"); got.status != http.StatusForbidden {
		t.Errorf("then a write gets %d", got.status)
	}
}

func TestNET6ACredentialOnlyReadsUnlessItMayWrite(t *testing.T) {
	const at = "https://git.example.com/npm"
	rules := with(bearer(t, at))
	for _, entries := range [][]string{nil, {egress.Public}} {
		rules.Network = entries
		r := newRig(t, rules)
		r.wantEach(reads, at, signed)
		r.wantEach(writes, at, nothing)
	}
	rules.Network = []string{"git.example.com"}
	newRig(t, rules).wantEach(writes, at, anonymous)

	newRig(t, with(writing(bearer(t, at)), writing(bearer(t, "registry.npmjs.org")))).want(map[string]string{
		"PUT " + at + "/lib\n\nsource":       signed,
		"PUT https://git.example.com/other":  nothing,
		"PUT https://registry.npmjs.org/lib": signed,
		"PUT http://registry.npmjs.org/lib":  nothing,
	})
}
