// Package emulatetest runs the GitHub and the Slack of the npm package emulate. Others wrote them, so they share no
// mistake with the adapters or with the fakes.
package emulatetest

import (
	_ "embed"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/lib/unixsock"
	"parley/internal/surface"
	"parley/internal/surface/github"
	"parley/test/forgetest"
	"parley/test/sandboxtest"
	st "parley/test/surfacetest"
)

// Owner is an organisation that has installed the app echo, and Name is its private repository.
const Owner, Name = "acme", "app"

const (
	site = "http://github.invalid"
	// hookPort is in the emulator's own network.
	hookPort = "4001"
)

//go:embed serve.mjs
var launcher []byte

// GitHub is a running emulator.
type GitHub struct {
	App *github.App
	// Ana is a client of the organisation's admin.
	Ana *gh.Client
	// URL is the repository's.
	URL string
}

// Start runs the emulator until the test ends, and opens an app to which it delivers.
func Start(t *testing.T) GitHub {
	t.Helper()
	options := github.Options{
		AppID: "42", PrivateKey: st.KeyPEM(), WebhookSecret: "dummy-webhook-secret", URL: site, APIURL: site,
		// The emulator's apps have no owner.
		Accounts: []string{Owner},
	}
	env, hook := run(t, "github", site, seed(options))
	app := options.Open(env).(*github.App)
	serveHook(t, hook, app.Handler())

	ana, err := gh.NewClient(
		gh.WithHTTPClient(&http.Client{Transport: env.Transport}), gh.WithURLs(new(site+"/"), nil),
		gh.WithAuthToken("dummy-ana"))
	if err != nil {
		t.Fatal(err)
	}
	return GitHub{App: app, Ana: ana, URL: site + "/" + Owner + "/" + Name}
}

// run serves one of the emulator's services until the test ends. It delivers to the socket at hook.
func run(t *testing.T, service, site string, seed []byte) (env surface.Env, hook string) {
	t.Helper()
	library := st.ToolPath("emulate-0.12.2/node_modules/emulate/dist/api.js")
	if _, err := os.Stat(library); err != nil {
		t.Skip("`make test` installs emulate")
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{"serve.mjs": launcher, "seed.json": seed} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	transport := sandboxtest.ServeApart(t, dir, "node", "serve.mjs", library, service, site, hookPort)
	env = surface.Env{Transport: transport, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	return env, filepath.Join(dir, "hook")
}

// seed gives the app the permissions and the events that a manifest would.
func seed(o github.Options) []byte {
	return st.JSON(`{"tokens":{"dummy-ana":{"login":"ana"}},"github":{
		"users":[{"login":"ana"},{"login":"eve"}],
		"orgs":[{"login":%[1]s,"members":[{"login":"ana","role":"admin"}]}],
		"repos":[{"owner":%[1]s,"name":%[2]s,"private":true,"default_branch":%[3]s}],
		"apps":[{"app_id":42,"slug":"echo","name":"Echo","private_key":%[4]s,"permissions":%[5]s,"events":%[6]s,
			"webhook_url":%[7]s,"webhook_secret":%[8]s,"installations":[{"installation_id":9,"account":%[1]s}]}]}}`,
		Owner, Name, forgetest.Trunk, o.PrivateKey, github.Permissions(), github.Events(),
		"http://127.0.0.1:"+hookPort, o.WebhookSecret)
}

func serveHook(t *testing.T, socket string, h http.Handler) {
	listener, err := unixsock.Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: h}}
	server.Start()
	t.Cleanup(server.Close)
}
