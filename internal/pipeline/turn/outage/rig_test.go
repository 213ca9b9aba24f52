package outage_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/people/login"
	"parley/internal/pipeline/turn/outage"
)

// reply is how a provider deals with one request.
type reply func(*http.Request) (*http.Response, error)

const (
	start = `data: {"type":"message_start","message":{"usage":{"input_tokens":7}}}` + "\n\n"
	stop  = `data: {"type":"message_stop"}` + "\n\n"
	// overloaded is an error event.
	overloaded = `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n"
)

var works = streams(start + stop)

func streams(events string) reply {
	return func(*http.Request) (*http.Response, error) { return stream(strings.NewReader(events)), nil }
}

func stream(body io.Reader) *http.Response {
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(body)}
}

// fails answers with a status, a body, and a header's name and value if they are given.
func fails(status int, body string, header ...string) reply {
	return func(*http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, err := io.WriteString(w, body)
		return w.Result(), err
	}
}

func hangs(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

// stalls sends some events, and then nothing.
func stalls(events string) reply {
	return func(r *http.Request) (*http.Response, error) {
		rest, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
		return stream(io.MultiReader(strings.NewReader(events), rest)), nil
	}
}

// until replies in one way for a while from now, and works after that.
func until(d time.Duration, bad reply) reply {
	end := time.Now().Add(d)
	return func(r *http.Request) (*http.Response, error) {
		if time.Now().Before(end) {
			return bad(r)
		}
		return works(r)
	}
}

// rig is one turn's router behind a real gateway, on a simulated clock. It implements outage.Turn.
type rig struct {
	*testing.T
	router  *outage.Router
	gateway *model.Proxy
	began   time.Time

	mu      sync.Mutex
	replies map[string]reply
	// sent has the host of each request, told what the turn was told, and calls what was metered.
	sent, told []string
	calls      []model.Call
	end        context.CancelFunc
}

// upstream is a provider. Its name is its host, and part of its key.
type upstream struct {
	name  string
	kind  model.Kind
	reply reply
}

func first(r reply) upstream  { return upstream{"first", model.KindAnthropic, r} }
func second(r reply) upstream { return upstream{"second", model.KindAnthropic, r} }

func simulate(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func newRig(t *testing.T, providers ...upstream) *rig {
	r := &rig{T: t, began: time.Now(), replies: map[string]reply{}}
	var payers []login.Payer
	for _, p := range providers {
		r.replies[p.name] = p.reply
		settings := model.Settings{
			Provider: model.Provider(p.name), Kind: p.kind, BaseURL: "http://" + p.name, APIKey: "sk-0123456789-" + p.name,
		}
		payers = append(payers, login.Payer{
			Vendor: login.Vendor{Settings: settings}, Login: model.NewLogin(settings), ID: p.name, Kind: login.Key,
		})
	}
	ctx, end := context.WithCancel(t.Context())
	r.end = end
	r.router = outage.New(outage.Options{
		Turn: r, Ctx: ctx, Payer: payers[0], Fallbacks: payers[1:], Detour: &outage.Detour{},
		Log: slog.New(slog.DiscardHandler),
	})
	r.gateway = model.New("token", r)
	t.Cleanup(r.gateway.Grant(model.Grant{
		Login: payers[0].Login, Router: r.router,
		Admit: func(context.Context) error { return nil },
		Meter: func(c model.Call) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.calls = append(r.calls, c)
		},
	}))
	return r
}

// RoundTrip fails the test on a request that is not whole, or that has another provider's key.
func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Host
	body, _ := io.ReadAll(request.Body)
	if !strings.HasSuffix(string(body), `"messages":[]}`) || !strings.HasSuffix(request.Header.Get("X-Api-Key"), host) {
		r.Errorf("%s got %s with %v", host, body, request.Header)
	}
	r.mu.Lock()
	r.sent = append(r.sent, host)
	answer := r.replies[host]
	r.mu.Unlock()
	return answer(request)
}

func (r *rig) tell(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.told = append(r.told, what)
}

func (r *rig) SetWaiting(waiting bool) { r.tell(fmt.Sprint("waiting ", waiting)) }
func (r *rig) Announce(line string)    { r.tell(line) }

func (r *rig) Fail(payer login.Payer, cause fault.Cause) {
	r.tell(fmt.Sprint("failed ", payer.ID, " ", cause))
	r.end()
}

func (r *rig) call() *httptest.ResponseRecorder { return r.callModel("main") }

func (r *rig) callModel(name string) *httptest.ResponseRecorder {
	return r.post(fmt.Sprintf(`{"model":%q,"stream":true,"messages":[]}`, name))
}

func (r *rig) post(body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(body))
	request.Header.Set("X-Api-Key", "token")
	w := httptest.NewRecorder()
	r.gateway.ServeHTTP(w, request)
	return w
}

func (r *rig) wantAnswer() {
	r.Helper()
	if w := r.call(); w.Code != http.StatusOK || w.Body.String() != start+stop {
		r.Errorf("the caller got %d %s", w.Code, w.Body)
	}
}

func (r *rig) wantTold(told ...string) {
	r.Helper()
	if !slices.Equal(r.told, told) {
		r.Errorf("the turn was told %q, want %q", r.told, told)
	}
}

func (r *rig) wantElapsed(least, most time.Duration) {
	r.Helper()
	if took := time.Since(r.began); took < least || took > most {
		r.Errorf("it took %s, want %s to %s", took, least, most)
	}
}
