package gitea_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
	"parley/test/giteatest"
)

var shared giteatest.Shared

func TestMain(m *testing.M) {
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
	sink *sink
	// hook is the address of the app's webhook.
	hook string
}

func repoName(t *testing.T) string { return "r" + surface.Digest(t.Name()) }

func newWorld(t *testing.T, change ...func(*gitea.Options, *surface.Env)) world {
	t.Helper()
	w := runApp(t, shared.Server(t).NewHost(repoName(t)), change...)
	w.Hook(w.hook)
	return w
}

// runApp starts an app that is sent no webhook yet.
func runApp(t *testing.T, host *giteatest.Host, change ...func(*gitea.Options, *surface.Env)) world {
	t.Helper()
	options := host.App()
	env := surface.Env{Transport: host.Client.Transport, Log: slog.New(slog.DiscardHandler)}
	for _, c := range change {
		c(&options, &env)
	}
	w := world{Host: host, t: t, app: options.Open(env).(*gitea.App), sink: &sink{listening: make(chan struct{})}}
	done := make(chan error, 1)
	go func() { done <- w.app.Run(t.Context(), w.sink) }()
	select {
	case <-w.sink.listening:
	case err := <-done:
		t.Fatalf("the app gave up: %v", err)
	}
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

// sink records what the app receives, on the real clock.
type sink struct {
	surface.Sink
	listening chan struct{}

	mu          sync.Mutex
	self        surface.Identity
	messages    []chat.Inbound
	occurrences []chat.Occurrence
	changes     []forge.Change
}

func record[T any](s *sink, list *[]T, items ...T) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, items...)
	return nil
}

func (s *sink) Identify(_ context.Context, self surface.Identity) error {
	s.self = self
	return nil
}

func (s *sink) Listening(on bool) {
	if on {
		close(s.listening)
	}
}

func (s *sink) Receive(_ context.Context, m ...chat.Inbound) error {
	return record(s, &s.messages, m...)
}
func (s *sink) Changed(_ context.Context, c forge.Change) error { return record(s, &s.changes, c) }
func (s *sink) Happened(_ context.Context, o chat.Occurrence) error {
	return record(s, &s.occurrences, o)
}

func recorded[T any](w world, list *[]T) []T {
	w.sink.mu.Lock()
	defer w.sink.mu.Unlock()
	return slices.Clone(*list)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func await[T any](w world, what string, list *[]T, fits func(T) bool) (found T) {
	w.t.Helper()
	eventually(w.t, what, func() bool {
		all := recorded(w, list)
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
	return await(w, text, &w.sink.messages, func(m chat.Inbound) bool { return strings.Contains(m.Text, text) })
}

func (w world) occurrence(kind, action string) chat.Occurrence {
	w.t.Helper()
	return await(w, kind+" "+action, &w.sink.occurrences, func(o chat.Occurrence) bool {
		return o.Kind == kind && o.Action == action
	})
}

func (w world) change(want forge.Change) {
	w.t.Helper()
	want.Repository = w.URL() + ".git"
	await(w, "a change", &w.sink.changes, func(c forge.Change) bool { return c == want })
}

// catchUp gives the messages of the world's own repository. Other tests have theirs in the same organisation.
func (w world) catchUp(since time.Time) (all []chat.Inbound) {
	w.t.Helper()
	must(w.t, w.app.CatchUp(w.t.Context(), since, nil, func(m chat.Inbound) error {
		if m.Work.URL == w.URL()+".git" {
			all = append(all, m)
		}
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

func wantFault(t *testing.T, err error, fault surface.Fault, words string) {
	t.Helper()
	if err == nil || surface.Classify(err).Fault != fault || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a fault that is %v and says %q", err, fault, words)
	}
}

// roundTrip stands between an app and the server.
type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
