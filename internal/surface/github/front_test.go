package github_test

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/surface/github"
	gh "parley/test/githubtest"
	st "parley/test/surfacetest"
)

// front stands between the app and the fake. It records each call, and can answer in the fake's place.
type front struct {
	world
	// url is the repository's.
	url string

	mu      sync.Mutex
	calls   []st.Call
	answers map[string]func(st.Call) *st.Answer
}

// fronted runs a test against a listening app whose calls pass a front.
func fronted(t *testing.T, test func(*testing.T, *front, *st.Sink)) {
	t.Helper()
	st.Bubble(t, func(t *testing.T) {
		f := &front{world: newWorld(t), answers: map[string]func(st.Call) *st.Answer{}}
		f.url = f.Options.URL + "/" + gh.Repository
		f.reopen(f.Options)
		test(t, f, st.Listen(t, f.app))
	})
}

func (f *front) reopen(o github.Options) {
	env := f.Env()
	env.Transport = f
	f.app = o.Open(env).(*github.App)
	f.To = f.app.Handler()
}

// on answers the calls to a route, such as "GET /app". A nil answer leaves a call to the fake.
func (f *front) on(route string, answer func(st.Call) *st.Answer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answers[route] = answer
}

func (f *front) always(route string, a st.Answer) {
	f.on(route, func(st.Call) *st.Answer { return &a })
}

// seen lists the calls whose route starts with a prefix.
func (f *front) seen(prefix string) (calls []st.Call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.calls {
		if strings.HasPrefix(c.Method+" "+c.URL.Path, prefix) {
			calls = append(calls, c)
		}
	}
	return calls
}

func (f *front) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	call := st.Call{Request: r, Result: gjson.ParseBytes(body)}
	f.mu.Lock()
	f.calls = append(f.calls, call)
	answer := f.answers[r.Method+" "+r.URL.Path]
	f.mu.Unlock()
	if answer == nil {
		return f.Transport.RoundTrip(r)
	}
	a := answer(call)
	if a == nil {
		return f.Transport.RoundTrip(r)
	}
	header := http.Header{}
	if a.Header != nil {
		header = a.Header
	}
	return &http.Response{
		StatusCode: cmp.Or(a.Status, http.StatusOK), Header: header, Body: io.NopCloser(bytes.NewReader(a.Body)), Request: r,
	}, nil
}

const (
	inRepo  = "/repos/" + gh.Repository
	minting = "POST /app/installations/"
)

func redirect(status int, to string) st.Answer {
	return st.Answer{Status: status, Header: http.Header{"Location": {to}}}
}
