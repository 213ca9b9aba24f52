package gitea_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
	"parley/test/giteatest"
	"parley/test/markdowntest"
	"parley/test/surfacetest"
)

var shared giteatest.Shared

func TestMain(m *testing.M) {
	markdowntest.Seed()
	defer shared.Stop()
	m.Run()
}

const (
	ana = forgetest.Ana
	eve = forgetest.Eve
)

// world is a new repository, whose webhooks go to an app that is running.
type world struct {
	*giteatest.Host
	t    *testing.T
	app  *gitea.App
	sink *surfacetest.Sink
	// hook is the address of the app's webhook.
	hook string
}

// orgs counts the organisations. Each test has its own, so that its catch-ups read no other's threads.
var orgs atomic.Int64

func orgName() string { return fmt.Sprint("org", orgs.Add(1)) }

func newOrg(t *testing.T) *giteatest.Server {
	t.Helper()
	return shared.Server(t).InOrg(orgName(), sdk.VisibleTypePrivate)
}

func newWorld(t *testing.T, change ...func(*gitea.Options, *surface.Env)) world {
	t.Helper()
	w := runApp(t, newOrg(t).NewHost("app"), change...)
	w.Hook(w.hook)
	return w
}

// openApp connects the bot. A change may give it other options, or put something between it and the server.
func openApp(s *giteatest.Server, change ...func(*gitea.Options, *surface.Env)) *gitea.App {
	options := s.App()
	env := surface.Env{Transport: s.Client.Transport, Log: slog.New(slog.DiscardHandler)}
	for _, c := range change {
		c(&options, &env)
	}
	return options.Open(env).(*gitea.App)
}

// runApp starts an app that is sent no webhook yet.
func runApp(t *testing.T, host *giteatest.Host, change ...func(*gitea.Options, *surface.Env)) world {
	t.Helper()
	w := world{Host: host, t: t, app: openApp(host.Server, change...)}
	w.sink = surfacetest.ListenReal(t, w.app)
	server := httptest.NewServer(w.app.Handler())
	t.Cleanup(server.Close)
	w.hook = server.URL
	return w
}

func (w world) item(number int64) forge.Item { return forge.Item{Repository: w.URL(), Number: number} }

// openPull has Ana propose a file of five lines.
func (w world) openPull(text string) (number int64, commit string) {
	commit = w.Push(ana, forgetest.Commit{Branch: "fix", Files: map[string]string{"a.txt": "1\n2\n3\n4\n5\n"}})
	return w.OpenPull(ana, forgetest.Pull{Title: "A fix", Body: text, Head: "fix"}), commit
}

func onLine(line int, text string) forgetest.LineComment {
	return forgetest.LineComment{Lines: forge.Lines{Path: "a.txt", First: line, Last: line}, Body: text}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func await[T any](w world, what string, list func() []T, fits func(T) bool) (found T) {
	w.t.Helper()
	eventually(w.t, what, func() bool {
		all := list()
		i := slices.IndexFunc(all, fits)
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

func (w world) message(text string) chat.Inbound {
	w.t.Helper()
	return await(w, text, w.sink.Received, func(m chat.Inbound) bool { return strings.Contains(m.Text, text) })
}

func (w world) occurrence(kind, action string) chat.Occurrence {
	w.t.Helper()
	return await(w, kind+" "+action, w.sink.Happenings, func(o chat.Occurrence) bool {
		return o.Kind == kind && o.Action == action
	})
}

func (w world) change(want forge.Change) {
	w.t.Helper()
	want.Repository = w.URL() + ".git"
	await(w, "a change", w.sink.Changes, func(c forge.Change) bool { return c == want })
}

func (w world) catchUp(since time.Time) (all []chat.Inbound) {
	w.t.Helper()
	must(w.t, w.app.CatchUp(w.t.Context(), since, nil, func(m chat.Inbound) error {
		all = append(all, m)
		return nil
	}))
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+.300v, want %+.300v", what, got, want)
	}
}

func wantFault(t *testing.T, err error, fault surface.Fault, words string) {
	t.Helper()
	if err == nil || surface.Classify(err).Fault != fault || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a fault that is %v and says %q", err, fault, words)
	}
}

// roundTrip stands between an app and the server.
type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// standIn has a mux answer the app's calls that it has a route for, and any to another host.
func standIn(mux *http.ServeMux) func(*gitea.Options, *surface.Env) {
	return func(o *gitea.Options, env *surface.Env) {
		server := env.Transport
		env.Transport = roundTrip(func(r *http.Request) (*http.Response, error) {
			if _, route := mux.Handler(r); route == "" && surface.SameOrigin(r.URL.String(), o.URL) {
				return server.RoundTrip(r)
			}
			answer := httptest.NewRecorder()
			mux.ServeHTTP(answer, r)
			return answer.Result(), nil
		})
	}
}

// deliver sends a signed event, as the server would.
func (w world) deliver(event string, payload []byte) int {
	signature := surfacetest.Sign(giteatest.WebhookSecret, payload)
	return surfacetest.Send(w.app.Handler(), payload, "X-Gitea-Event", event, "X-Gitea-Signature", signature).Code
}

func (w world) repoID() int64 {
	w.t.Helper()
	repo, _, err := w.Admin().GetRepo(w.Owner, w.Name)
	must(w.t, err)
	return repo.ID
}
