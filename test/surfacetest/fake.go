package surfacetest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/surface"
	"parley/test/markdowntest"
	"parley/test/webtest"
)

// Fake is what the fakes of the JSON services have in common.
// It fails the test for a call that its service would not take.
type Fake struct {
	*webtest.Server
	T testing.TB
	// To takes the fake's deliveries.
	To http.Handler
	// Mux is for requests that are not calls, such as a WebSocket's.
	Mux *http.ServeMux

	schema       string
	schemaAbsent bool

	// The lock is held during each call.
	sync.Mutex
	throttle, lose bool
}

// NewFake starts a fake that lasts as long as the test. serve is webtest.Serve or webtest.InMemory.
func NewFake(t testing.TB, serve func(http.Handler) *webtest.Server) *Fake {
	f := &Fake{T: t, Mux: http.NewServeMux()}
	f.Server = serve(f.Mux)
	t.Cleanup(f.Close)
	f.Handle("/", func(c Call) Answer { return f.Violation("the service has no %s %s", c.Method, c.URL.Path) })
	return f
}

// Env reaches the fake alone.
func (f *Fake) Env() surface.Env {
	return surface.Env{Transport: f.Transport, Log: slog.New(slog.DiscardHandler)}
}

// Call is a request, with its body.
type Call struct {
	*http.Request
	gjson.Result
}

// Token is what follows the scheme in Authorization.
func (c Call) Token() string {
	_, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	return token
}

// Answer is a response. A Status of 0 is 200.
type Answer struct {
	Status int
	Body   json.RawMessage
	Header http.Header
}

// JSON puts each value, encoded, in place of a %s.
func JSON(format string, values ...any) json.RawMessage {
	encoded := make([]any, len(values))
	for i, v := range values {
		encoded[i] = surface.JSON(v)
	}
	return fmt.Appendf(nil, format, encoded...)
}

// OK answers with JSON.
func OK(format string, values ...any) Answer { return Answer{Body: JSON(format, values...)} }

// Fail answers with an error that a caller may fairly meet.
func Fail(status int) Answer {
	return Answer{Status: status, Body: JSON(`{"message":%s}`, http.StatusText(status))}
}

// Violation fails the test, and answers with an error that a correct caller never meets.
func (f *Fake) Violation(format string, args ...any) Answer {
	f.T.Errorf(format, args...)
	return Fail(http.StatusBadRequest)
}

// Handle serves a call.
func (f *Fake) Handle(pattern string, serve func(Call) Answer) {
	f.Mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		f.Lock()
		a := serve(Call{r, gjson.ParseBytes(body)})
		f.Unlock()
		maps.Copy(w.Header(), a.Header)
		w.WriteHeader(cmp.Or(a.Status, http.StatusOK))
		_, _ = w.Write(a.Body)
	})
}

// Throttle implements Remote.
func (f *Fake) Throttle() { f.With(func() { f.throttle = true }) }

// LoseResponse implements Remote.
func (f *Fake) LoseResponse() { f.With(func() { f.lose = true }) }

// With runs do between calls.
func (f *Fake) With(do func()) {
	f.Lock()
	defer f.Unlock()
	do()
}

// Posting makes a post, under the fault that is due. limited is the service's answer at a rate limit.
func (f *Fake) Posting(limited Answer, post func() Answer) Answer {
	if f.throttle {
		f.throttle = false
		return limited
	}
	a := post()
	if f.lose && a.Status < http.StatusMultipleChoices {
		f.lose = false
		return Fail(http.StatusBadGateway)
	}
	return a
}

// Limited is the usual answer at a rate limit.
var Limited = Answer{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3"}}}

// Send makes one delivery. header holds names and values in turn.
func Send(to http.Handler, body []byte, header ...string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/", bytes.NewReader(body))
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	to.ServeHTTP(w, r)
	return w
}

// Sign is a body's HMAC-SHA256 in hexadecimal.
func Sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// Key signs the fakes' tokens.
var Key = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	return key
})

// KeyPEM is Key as a service hands it out.
func KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(Key())}))
}

// CheckQuiet fails the test for Markdown that would notify someone or load an image.
func (f *Fake) CheckQuiet(text string) {
	if loud := markdowntest.Goldmark(f.T, text).Loud; len(loud) > 0 {
		f.Violation("SHOW-7: this is not quiet, for %.100q: %.300s", loud[0], text)
	}
}

// Credentials serves OAuth's client credentials at a path, and returns a check that a call has the token.
func (f *Fake) Credentials(path, id, secret, scope string) func(func(Call) Answer) func(Call) Answer {
	const token = "dummy-access-token"
	f.Handle("POST "+path, func(c Call) Answer {
		rightClient := c.FormValue("client_id") == id && c.FormValue("client_secret") == secret
		if !rightClient || c.FormValue("grant_type") != "client_credentials" || c.FormValue("scope") != scope {
			return Fail(http.StatusBadRequest)
		}
		return OK(`{"access_token":%s,"expires_in":3600}`, token)
	})
	return func(serve func(Call) Answer) func(Call) Answer {
		return func(c Call) Answer {
			if c.Token() != token {
				return Fail(http.StatusUnauthorized)
			}
			return serve(c)
		}
	}
}

// RefusesForgeries delivers a body with each kind of bad signature, and then once with a good one.
func RefusesForgeries(t *testing.T, body []byte, secret string, send func(secret, signature string, body []byte) int) {
	huge := append(bytes.Repeat([]byte(" "), 26<<20), body...)
	got := []int{
		send(secret, "", body),
		send(secret, Sign("another", body), body),
		send(secret, Sign(secret, body), append(body, ' ')),
		send("", Sign("", body), body),
		send(secret, Sign(secret, body), huge),
		send(secret, Sign(secret, body), body),
	}
	if !slices.Equal(got, []int{401, 401, 401, 401, 413, 200}) {
		t.Errorf("the statuses are %v", got)
	}
}
