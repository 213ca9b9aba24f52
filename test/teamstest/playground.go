package teamstest

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/lib/unixsock"
	"parley/internal/surface"
	"parley/internal/surface/teams"
	"parley/test/sandboxtest"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// PlaygroundURL is where the client of a Playground finds it.
const PlaygroundURL = "http://playground.invalid"

//go:embed playground.mjs
var launcher []byte

// Playground is Microsoft's own stand-in for Teams, with Ana, Ben and one team. It has no sign-in and signs nothing, so
// the fake does those for it.
type Playground struct {
	App    *teams.App
	Client *http.Client
}

// StartPlayground runs it until the test ends, where it has no network but its own loopback.
func StartPlayground(t *testing.T) Playground {
	t.Helper()
	library := st.ToolPath("m365agentsplayground-0.2.28/node_modules/@microsoft/m365agentsplayground/dist/index.js")
	if _, err := os.Stat(library); err != nil {
		t.Skip("`make test` installs the Agents Playground")
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{"serve.mjs": launcher, ".m365agentsplayground.yml": playgroundSeed()} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	apart := sandboxtest.ServeApart(t, dir, "node", "serve.mjs", library)

	fake := New(t, webtest.InMemory)
	options := fake.Options
	options.ServiceURL = PlaygroundURL + "/_connector"
	transport := split{playground: apart, fake: fake.Transport}
	env := surface.Env{Transport: transport, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	app := options.Open(env).(*teams.App)

	listener, err := unixsock.Listen(filepath.Join(dir, "hook"))
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: signing(app.Handler())}}
	server.Start()
	t.Cleanup(server.Close)
	return Playground{App: app, Client: &http.Client{Transport: apart}}
}

type split struct{ playground, fake http.RoundTripper }

func (s split) RoundTrip(r *http.Request) (*http.Response, error) {
	if surface.SameOrigin(r.URL.String(), PlaygroundURL) {
		return s.playground.RoundTrip(r)
	}
	return s.fake.RoundTrip(r)
}

func signing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the adapter refuses a body that is cut
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.Header.Set("Authorization", Token(gjson.GetBytes(body, "serviceUrl").Str, nil))
		next.ServeHTTP(w, r)
	})
}

// playgroundSeed is YAML, in the form of JSON. The Playground wants five people beside the first.
func playgroundSeed() []byte {
	var people []json.RawMessage
	for _, id := range []string{Ana, Ben, Gus, Outsider, Group, Tenant} {
		people = append(people, st.JSON(`{"id":%s,"name":"Someone","aadObjectId":%s,"userPrincipleName":%[3]s,`+
			`"givenName":"Some","surname":"One","email":%[3]s}`, "29:"+id, id, id+"@example.com"))
	}
	return st.JSON(`{"version":"0.1.1","tenantId":%s,"bot":{"id":%s,"name":"echo"},"currentUser":%s,"users":%s,`+
		`"personalChat":{"id":%s},"groupChat":{"id":%s,"name":"Chat"},`+
		`"team":{"id":%s,"name":"Team","aadGroupId":%s,"channels":[{"id":%s,"name":"Help"}]}}`,
		Tenant, "28:"+AppID, people[0], people[1:], DM(Ana), Chat, Channel, Group, Standard)
}
