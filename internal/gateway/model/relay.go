package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"parley/internal/lib/secret"
)

// maxWhole bounds a response that is not a stream.
const maxWhole = 32 << 20

// The headers that say who pays, or that would hide the body from the meter.
var (
	droppedUp   = []string{"Authorization", "X-Api-Key", "Cookie", "Openai-Organization", "Openai-Project", "Accept-Encoding", "Content-Encoding", "Upgrade", "Connection"}
	droppedDown = []string{"Set-Cookie", "Openai-Organization", "Openai-Project", "Anthropic-Organization-Id"}
)

// relay passes one call to the provider in the login's name.
func (g *Proxy) relay(login Login, m *meter) http.Handler {
	return &httputil.ReverseProxy{
		Transport: g.transport, FlushInterval: -1, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		Rewrite: func(r *httputil.ProxyRequest) {
			if base, err := url.Parse(login.BaseURL); err == nil {
				r.SetURL(base)
			}
			for _, name := range droppedUp {
				r.Out.Header.Del(name)
			}
			r.Out.Header.Set("Content-Type", "application/json")
			r.Out.Header.Set(m.dialect.keyHeader, m.dialect.keyPrefix+login.APIKey)
		},
		ModifyResponse: func(resp *http.Response) error {
			m.begin(resp)
			for _, name := range droppedDown {
				resp.Header.Del(name)
			}
			if resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
				resp.Body = &meteredStream{ReadCloser: resp.Body, meter: m}
				return nil
			}
			return whole(resp, login, m)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			m.call.Err = err
			m.finish()
			problem(w, http.StatusBadGateway, "api_error", "the provider could not be reached")
		},
	}
}

// whole meters a response that is not a stream, and takes out any echo of the key.
func whole(resp *http.Response, login Login, m *meter) error {
	defer resp.Body.Close()
	if resp.ContentLength > maxWhole {
		return fmt.Errorf("its response is over %d MiB", maxWhole>>20)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxWhole))
	if err != nil {
		return err
	}
	m.dialect.count(&m.call, body)
	m.counted = true
	m.finish()
	body = []byte(secret.NewMasker(login.APIKey).Mask(string(body)))
	if resp.StatusCode == http.StatusUnauthorized {
		// This one may quote part of the key.
		body = errorBody("authentication_error", "the provider refused the login")
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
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
		_, _ = conn.SetReadDeadline(time.Now()), conn.SetWriteDeadline(time.Now())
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
	problem(w, status, "invalid_request_error", "Parley refused the call: "+why)
}

func problem(w http.ResponseWriter, status int, kind, message string) {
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
