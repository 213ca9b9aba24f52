package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/lib/secret"
)

// maxResponse bounds a response that is not a stream, and one line of a stream.
const maxResponse = 32 << 20

// droppedFromResponses say who pays.
var droppedFromResponses = []string{
	"Set-Cookie", "Openai-Organization", "Openai-Project", "Anthropic-Organization-Id", "Anthropic-Workspace-Id",
}

// relay passes one call to the provider in a login's name.
func (p *Proxy) relay(grant Grant, m *meter) http.Handler {
	login := grant.Login
	var transport http.RoundTripper
	switch isFree := m.report == nil; {
	case grant.Router == nil:
		transport = loginTransport{login: login, next: p.transport}
	case isFree:
		login = grant.Router.Login()
		transport = loginTransport{login: login, next: p.transport}
	default:
		transport = retryTransport{router: grant.Router, next: p.transport, meter: m, login: &login}
	}
	return &httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Header.Set("Content-Type", "application/json")
		},
		ModifyResponse: func(resp *http.Response) error {
			m.begin(resp)
			for _, name := range droppedFromResponses {
				resp.Header.Del(name)
			}
			if resp.StatusCode == http.StatusOK && login.Protocol.watch(resp, m.event) {
				return nil
			}
			return relayWhole(resp, login, m)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			relayError(w, err, m)
		},
	}
}

// relayError answers a call for which there is no response.
func relayError(w http.ResponseWriter, err error, m *meter) {
	if refusal, ok := errors.AsType[refusedError](err); ok {
		m.finish()
		refuse(w, http.StatusBadRequest, refusal.Error())
		return
	}
	m.call.Err = err
	if errors.Is(err, ErrSignIn) {
		m.call.Cause = fault.BadKey
		m.finish()
		writeError(w, http.StatusUnauthorized, "authentication_error", err.Error())
		return
	}
	m.finish()
	writeError(w, http.StatusBadGateway, "api_error", "the provider could not be reached")
}

// relayWhole meters a response that is not a stream, and takes out any echo of the credential.
func relayWhole(resp *http.Response, login Login, m *meter) error {
	defer resp.Body.Close()
	if resp.ContentLength > maxResponse {
		return fmt.Errorf("its response is over %d MiB", maxResponse>>20)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxResponse))
	if err != nil {
		return err
	}
	m.whole(body)
	hidden := login.SignIn.secrets()
	if resp.StatusCode != http.StatusOK {
		// An error may quote any header, as AWS's does for a bad signature.
		hidden = append(hidden, login.headers...)
	}
	body = []byte(secret.NewMasker(hidden...).Mask(string(body)))
	if resp.StatusCode == http.StatusUnauthorized {
		// A refusal may quote part of the key, which the masker would not find.
		body = errorBody("authentication_error", "the provider refused the login")
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	resp.ContentLength = int64(len(body))
	resp.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return nil
}

// untilRevoked ends a call with its grant, also one whose caller has stopped sending or reading.
func untilRevoked(grant context.Context, w http.ResponseWriter, cancel func()) (stop func()) {
	cut := make(chan struct{})
	unhook := context.AfterFunc(grant, func() {
		defer close(cut)
		cancel()
		conn := http.NewResponseController(w)
		// An error means that the connection is gone already.
		_ = conn.SetReadDeadline(time.Now())
		_ = conn.SetWriteDeadline(time.Now())
	})
	return func() {
		if !unhook() {
			<-cut
			// The deadlines would fail the connection's next request too.
			panic(http.ErrAbortHandler)
		}
	}
}

// refuse answers in a way that no runtime retries.
func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("X-Should-Retry", "false")
	writeError(w, status, "invalid_request_error", "Parley refused the call: "+why)
}

func writeError(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(errorBody(kind, message))
}

// errorBody suits both providers' clients.
func errorBody(kind, message string) []byte {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	body, _ := json.Marshal(struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{kind, message}})
	return body
}
