// Package providertest has a strict stand-in for each kind of model provider, in front of the scripted model. Each
// checks the path, the body and the credential as the vendor's SDK writes them, and has the vendor's token service.
package providertest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
	"parley/test/scripted"
)

// Mantle is Bedrock's other endpoint. The settings have it as an option of the kind bedrock.
const Mantle model.Kind = "mantle"

// Kinds has all that New takes.
var Kinds = []model.Kind{
	model.KindAnthropic, model.KindOpenAI, model.KindBedrock, Mantle, model.KindVertex, model.KindFoundry,
	model.KindAzure, model.KindChat,
}

// What the stand-ins expect.
const (
	// Key is good as an API key and as a bearer token.
	Key          = "providertest-dummy-key-0123456789"
	AWSRegion    = "eu-west-1"
	GoogleRegion = "europe-west1"
	Project      = "acme-prod"
	// APIVersion is the one dated API that Azure's stand-in has.
	APIVersion = "2025-04-01-preview"
)

// Provider is one stand-in, on loopback. It fails the test at a request that is malformed.
type Provider struct {
	URL string

	t     testing.TB
	kind  model.Kind
	model http.Handler

	mu     sync.Mutex
	calls  []Call
	issued []credential
	// lifetime is that of the next credential, and tokenStatus an error that the token service gives instead.
	lifetime    time.Duration
	tokenStatus int
}

// Call is a request that was accepted.
type Call struct {
	// Target is the path and the query, as they were sent. Model is the provider's name for it.
	Target, Model string
	Header        http.Header
	Body          string
}

// New starts a stand-in, which lasts as long as the test.
func New(t testing.TB, kind model.Kind, behind *scripted.Server) *Provider {
	// Azure's SDK keeps a token of over five minutes for the whole process, where other tests would get it.
	p := &Provider{t: t, kind: kind, model: behind.Config.Handler, lifetime: 4 * time.Minute}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /credentials/aws", p.giveAWSKeys)
	mux.HandleFunc("POST /credentials/google", p.giveGoogleToken)
	mux.HandleFunc("GET /credentials/azure", p.giveAzureToken)
	mux.HandleFunc("/", p.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	p.URL = server.URL
	return p
}

// Calls returns the accepted requests so far.
func (p *Provider) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// request is a call with its body.
type request struct {
	*http.Request
	body gjson.Result
}

// inference is what a call asks of the scripted model.
type inference struct {
	// asked is the provider's name for the model.
	asked      string
	path, body string
}

// countPath has no counterpart in the scripted model.
const countPath = "count"

func (p *Provider) serve(w http.ResponseWriter, in *http.Request) {
	body, err := io.ReadAll(in.Body)
	if err != nil {
		return
	}
	r := request{Request: in, body: gjson.Result{Type: gjson.JSON, Raw: string(body)}}
	if err := p.authenticate(r); err != nil {
		p.deny(w, err)
		return
	}
	call, err := p.read(r)
	if err != nil {
		p.t.Errorf("%s refuses %s %s: %v", p.kind, r.Method, r.RequestURI, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	p.calls = append(p.calls, Call{Target: r.RequestURI, Model: call.asked, Header: r.Header, Body: r.body.Raw})
	p.mu.Unlock()
	if call.path == countPath {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"input_tokens":140}`)
		return
	}
	if p.kind == model.KindBedrock {
		w = &bedrockWriter{ResponseWriter: w}
	}
	out := httptest.NewRequestWithContext(r.Context(), http.MethodPost, call.path, bytes.NewBufferString(call.body))
	// Each kind is an organisation of its own, to which the scripted model binds its reasoning.
	out.Header.Set("X-Api-Key", scripted.Key+string(p.kind))
	p.model.ServeHTTP(w, out)
}

// deny refuses a credential. The error quotes it, as real ones may.
func (p *Provider) deny(w http.ResponseWriter, why error) {
	w.Header().Set("Content-Type", "application/json")
	if p.kind == model.KindBedrock {
		w.Header().Set("X-Amzn-Errortype", "UnrecognizedClientException")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"message":%q}`, "The security token included in the request is invalid: "+why.Error())
		return
	}
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, `{"error":{"type":"authentication_error","message":%q}}`, why.Error())
}
