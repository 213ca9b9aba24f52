package client

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/event"
	"parley/test/webtest"
)

func TestCLIENT3ATokenIsSentInTheClearOnlyToLoopbackOrOnRequest(t *testing.T) {
	for address, safe := range map[string]bool{
		"https://parley.example": true, "http://localhost:7700": true, "http://LOCALHOST": true,
		"http://127.0.0.1:7700/": true, "http://[::1]:7700": true,
		"http://parley.example": false, "HTTP://parley.example": false, "http://10.0.0.1": false,
		"http://localhost.example": false, "http://127.0.0.1.example": false, "http://a.localhost": false,
	} {
		_, err := Remote{Address: address, Token: "token"}.Client()
		if safe && err != nil || !safe && !errors.Is(err, ErrInTheClear) {
			t.Errorf("%s: got %v", address, err)
		}
		if _, err := (Remote{Address: address, AllowHTTP: true}).Client(); err != nil {
			t.Errorf("%s, on request: %v", address, err)
		}
	}
}

func TestCLIENT3AnAddressHasOneSpelling(t *testing.T) {
	for typed, want := range map[string]string{
		"parley.example": "https://parley.example", "HTTPS://Parley.Example:443//": "https://parley.example",
		"http://parley.example:443": "http://parley.example:443", "parley.example:8443/a/": "https://parley.example:8443/a",
		"http://localhost@parley.example": "", "https://parley.example?a": "", "ftp://parley.example": "", "": "",
	} {
		if got, err := Address(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", typed, got, err)
		}
	}
}

func TestCLIENT3ATokenFollowsNoRedirect(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the other server was called")
	}))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	c, _ := Remote{Address: server.URL, Token: "token"}.Client()
	if _, err := c.Login(t.Context()); !strings.Contains(fmt.Sprint(err), other.URL) {
		t.Errorf("got %v", err)
	}
}

func TestCLIENT5ARunOutlastsAShortOutageOfARemoteServer(t *testing.T) {
	for outage, want := range map[time.Duration][]int64{40 * time.Second: {1, 2, 3}, time.Hour: {1}} {
		synctest.Test(t, func(t *testing.T) {
			// The server hangs up after each event, and is then away.
			var back time.Time
			server := webtest.InMemory(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if time.Now().Before(back) {
					w.WriteHeader(http.StatusBadGateway)
					return
				}
				back = time.Now().Add(outage)
				after, _ := strconv.ParseInt(r.Header.Get("Last-Event-ID"), 10, 64)
				fmt.Fprintf(w, "data: {\"seq\":%d,\"kind\":\"text\",\"body\":{}}\n\n", after+1)
			}))
			defer server.Close()
			c := &Client{base: server.URL, token: "token", limit: maxAnswer, http: &http.Client{Transport: server.Transport}}
			var got []int64
			err := c.Stay(t.Context(), "id", 0, func(e event.Event) bool {
				got = append(got, e.Seq)
				return e.Seq < 3
			})
			if !slices.Equal(got, want) || strings.Contains(fmt.Sprint(err), "502") != (outage == time.Hour) {
				t.Errorf("with outages of %v it had %v, and %v", outage, got, err)
			}
		})
	}
}
