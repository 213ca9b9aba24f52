package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/test/egresstest"
)

// behindProxy gives a server a proxy and a private authority, which lead to a site of the test's own. A host that is
// named exactly is looked up by the proxy alone.
func behindProxy(site http.HandlerFunc, hosts ...string) func(*rig) {
	return func(r *rig) {
		web := egresstest.Start(r.TB, site, hosts...)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			far, err := web.Egress.Dial(request.Context(), "tcp", request.Host)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			defer far.Close()
			near, buffered, _ := http.NewResponseController(w).Hijack()
			defer near.Close()
			fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
			go io.Copy(near, far) //nolint:errcheck // it ends when either is closed
			_, _ = io.Copy(far, buffered)
		}))
		r.Cleanup(proxy.Close)
		authority := filepath.Join(r.server.Dir, "company.pem")
		r.must(os.WriteFile(authority, web.Egress.Trust.Bundle, 0o600))
		r.server.Env = append(r.server.Env, "HTTPS_PROXY="+proxy.URL, "SSL_CERT_FILE="+authority)
	}
}

func TestNET1NET7NET10BehindAProxyACredentialIsAddedRotatedAndNeverSeen(t *testing.T) {
	const first, second = "npm_first_5f2c81d7", "npm_second_9a4e60b3"
	site := func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		which := map[string]string{first: "first", second: "second", "": "none"}[token]
		fmt.Fprintf(w, "%s got %s [%s] ", r.Host, which, token)
	}
	s := setUp{
		agent:   "network: [registries]\n    credentials: {host: npm.test, bearer: " + first + "}",
		prepare: behindProxy(site, "npm.test", "docs.test"),
	}
	onBothRuntimes(t, s, func(r *rig) {
		const fetch = "{{run curl -s https://npm.test https://docs.test; cat kept; echo on the shelf >kept; env >~/env}}"
		root := r.ask("marigold " + fetch)
		r.wantText(strings.Join(r.settled(root), "\n"), "npm.test got first [*", `network: [registries, "docs.test"]`)

		r.edit(first, second, "is reloaded")
		r.edit("[registries]", `[registries, "docs.test"]`, "is reloaded")
		r.wantText(r.followUp(root, fetch), "npm.test got second [*", "since the sandbox started")
		r.wantText(r.command(root, "!restart"), "The sandbox has stopped")
		r.wantText(r.followUp(root, fetch), "docs.test got none [] on the shelf")

		calls := r.model.Requests()
		remembered := fmt.Sprint(calls[len(calls)-1])
		if !strings.Contains(remembered, "marigold") {
			r.Error("the restart lost the agent's memory")
		}
		for _, token := range []string{first, second} {
			if strings.Contains(remembered+r.server.Log(), token) {
				r.Errorf("the model or the log has %s", token)
			}
		}
	})
}
