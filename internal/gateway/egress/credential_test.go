package egress_test

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/textproto"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/gateway/egress"
)

func with(credentials ...egress.Credential) egress.Rules {
	return egress.Rules{Credentials: credentials}
}

func TestNET1ACredentialGoesToItsHostAlone(t *testing.T) {
	rules := with(bearer(t, "npm.example.com"), bearer(t, "tls.example.com:8443"),
		bearer(t, "http://old.example.com:8080"))
	rules.Network = []string{"cdn.example.com"}
	r := newRig(t, rules)
	r.want(map[string]string{
		"GET https://npm.example.com/a":                             signed,
		"GET https://NPM.example.com.:443/a":                        signed,
		"GET https://npm.example.com/a\nAuthorization: Bearer mine": signed,
		"GET https://npm.example.com/a\nConnection: Authorization":  signed,
		"GET https://tls.example.com:8443/a":                        signed,
		"GET http://old.example.com:8080/a":                         signed,
		"GET http://npm.example.com/a":                              anonymous,
		"GET https://cdn.example.com/a":                             anonymous,
		"GET https://npm.example.com/a\nHost: cdn.example.com":      nothing,
		"GET https://npm.example.com/a\nHost: npm.example.com:8443": nothing,
		"GET https://npm.example.com:8443/a":                        nothing,
		"GET https://tls.example.com/a":                             nothing,
		"GET https://other.example.com/a":                           nothing,
	})

	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		if request.Host == "npm.example.com" {
			http.Redirect(w, request, "https://cdn.example.com/file", http.StatusFound)
		}
	})
	if got := r.do("GET https://npm.example.com/a"); got.hostSaw() != anonymous || got.arrived.URL.Path != "/file" {
		t.Errorf("after a redirect the host saw %q", got.hostSaw())
	}
}

func TestNET1ACredentialIsNotSentInTheClearToItsOwnPort(t *testing.T) {
	// This port speaks plain HTTP, which the owner did not expect.
	r := newRig(t, with(bearer(t, "npm.example.com:8080")))
	r.want(map[string]string{"GET http://npm.example.com:8080/": anonymous, "GET https://npm.example.com:8080/": nothing})
}

func TestNET1AHostWithAWrongCertificateGetsNothing(t *testing.T) {
	got := newRig(t, with(bearer(t, "npm.example.org"))).do("GET https://npm.example.org/")
	if got.arrived != nil || !strings.Contains(got.body, "does not trust the host's certificate") {
		t.Errorf("got %+v", got)
	}
}

func TestNET1ANamedHeaderReplacesTheAgentsOwn(t *testing.T) {
	r := newRig(t, with(egress.Credential{Host: "api.example.com", Header: "X-Api-Key", Value: token}))
	got := r.do("GET https://api.example.com/?a=1;b\nX-Api-Key: mine\nAuthorization: mine")
	if got.hostSaw() != anonymous || fmt.Sprint(got.arrived.Header["X-Api-Key"]) != "["+token+"]" ||
		got.arrived.URL.RawQuery != "a=1;b" {
		t.Errorf("the host got %v with %v", got.arrived.URL, got.arrived.Header)
	}
}

func TestNET1ACredentialStaysBelowItsPath(t *testing.T) {
	inner := bearer(t, "git.example.com/packages/acme/inner")
	inner.Value = "Bearer inner"
	const at = "GET https://git.example.com"
	newRig(t, with(inner, bearer(t, "git.example.com/packages/acme"))).want(map[string]string{
		at + "/packages/acme":                         signed,
		at + "/packages/acme/npm/@acme%2flib":         signed,
		at + "/packages/acme/inner/a":                 "Bearer inner",
		at + "/packages/acme-other/a":                 anonymous,
		at + "/api/user":                              anonymous,
		at + "/packages/acme/../../api/user":          anonymous,
		at + "/packages/acme/%2e%2e/other":            anonymous,
		at + "/packages/acme/%252e%252e/other":        anonymous,
		at + "/packages/acme/..;/other":               anonymous,
		at + "/packages/acme/a%5c..%5c..%5cother":     anonymous,
		at + "/packages/acme/a\nX-Original-URL: /api": nothing,
	})
}

func TestNET2AHostThatRepeatsTheCredentialDoesNotHandItOver(t *testing.T) {
	r := newRig(t, with(writing(bearer(t, "npm.example.com"))))
	forms := []string{
		token, url.QueryEscape(token), strings.ReplaceAll(token, "/", `\/`),
		base64.RawStdEncoding.EncodeToString([]byte(signed)),
	}
	page := "before " + strings.Join(forms, " ") + " after"
	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-Seen", request.Header.Get("Authorization"))
		w.Header().Set("Set-Cookie", "session=1")
		w.WriteHeader(http.StatusEarlyHints)
		switch request.URL.Path {
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			fmt.Fprint(zipped, page)
			zipped.Close()
		case "/br":
			w.Header().Set("Content-Encoding", "br")
			fmt.Fprint(w, "unreadable")
		case "/pieces":
			for _, c := range page {
				fmt.Fprintf(w, "%c", c)
				_ = http.NewResponseController(w).Flush()
			}
			w.Header().Set(http.TrailerPrefix+"X-Late", token)
		default:
			http.ServeContent(w, request, "", time.Time{}, strings.NewReader(page))
		}
	})
	want := page
	for _, form := range forms {
		want = strings.Replace(want, form, strings.Repeat("*", len(form)), 1)
	}
	for _, request := range []string{"/", "/\nRange: bytes=7-15", "/gzip", "/gzip\nAccept-Encoding: br", "/pieces"} {
		got := r.do("GET https://npm.example.com" + request)
		rest := fmt.Sprint(got.response.Header, got.response.Trailer)
		if got.body != want || strings.Contains(rest, token) || strings.Contains(rest, "session") {
			t.Errorf("%q: got %q with %s", request, got.body, rest)
		}
	}
	if got := r.do("GET https://npm.example.com/br"); got.status != http.StatusForbidden {
		t.Errorf("an answer that cannot be searched: %d %s", got.status, got.body)
	}
	r.want(map[string]string{
		"TRACE https://npm.example.com/":                                        nothing,
		"GET https://npm.example.com/\nConnection: Upgrade\nUpgrade: websocket": nothing,
	})

	hints := &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		return fmt.Errorf("an early answer has %v", header)
	}}
	ctx := httptrace.WithClientTrace(t.Context(), hints)
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://npm.example.com/", nil)
	response, err := r.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

func TestNET3ARotationOrARemovalHoldsForAnOpenConnection(t *testing.T) {
	const get, put = "GET https://npm.example.com/", "PUT https://npm.example.com/"
	old := writing(bearer(t, "npm.example.com"))
	r := newRig(t, with(old))
	r.want(map[string]string{get: signed, put: signed})

	rotated := bearer(t, "npm.example.com")
	rotated.Value = "Bearer rotated"
	r.rules.Set(with(rotated))
	r.want(map[string]string{get: "Bearer rotated", put: nothing})

	r.rules.Set(egress.Rules{})
	r.want(map[string]string{get: nothing})
}

func TestNET3ADownloadEndsWithItsCredential(t *testing.T) {
	rules := egress.Rules{Network: []string{egress.Public}, Credentials: []egress.Credential{bearer(t, "npm.example.com")}}
	r := newRig(t, rules)
	r.answerWith(func(w http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	})
	response, err := r.client.Get("https://npm.example.com/")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	r.rules.Set(egress.Rules{Network: rules.Network})
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("the download seems whole")
	}
}

func TestNET3ASandboxGainsNothingThatItDidNotBeginWith(t *testing.T) {
	r := newRig(t, egress.Rules{Network: []string{"cdn.example.com"}, Credentials: []egress.Credential{
		bearer(t, "read.example.com"),
	}})
	r.rules.Set(egress.Rules{Network: []string{"cdn.example.com"}, Credentials: []egress.Credential{
		bearer(t, "npm.example.com"), bearer(t, "cdn.example.com"), writing(bearer(t, "read.example.com")),
	}})
	r.want(map[string]string{
		"GET https://npm.example.com/": nothing, "GET https://cdn.example.com/": anonymous,
		"GET https://read.example.com/": signed, "PUT https://read.example.com/": nothing,
	})
}

func TestNET1RequestsShareAConnectionAndEachIsPermitted(t *testing.T) {
	var held atomic.Bool
	r := newRig(t, with(bearer(t, "npm.example.com")), func(o *egress.Options) {
		o.Permit = func(context.Context, string) error {
			if held.Load() {
				return errors.New("the turn is held")
			}
			return nil
		}
	})
	for range 3 {
		if got := r.do("GET https://npm.example.com/"); got.arrived.ProtoMajor != 2 {
			t.Errorf("the host was asked in %s", got.arrived.Proto)
		}
	}
	if n := r.web.Connections.Load(); n != 1 {
		t.Errorf("%d connections", n)
	}
	held.Store(true)
	r.want(map[string]string{"GET https://npm.example.com/": nothing})
}

func TestNET1ACredentialDoesNotLeadToParleysOwnPort(t *testing.T) {
	r := newRig(t, with(bearer(t, "npm.example.com")), func(o *egress.Options) {
		o.Own = func(netip.AddrPort) bool { return true }
	})
	r.want(map[string]string{"GET https://npm.example.com/": nothing})
}
