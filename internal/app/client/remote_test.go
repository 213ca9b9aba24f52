package client

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCLIENT3ATokenIsSentInTheClearOnlyToLoopbackOrOnRequest(t *testing.T) {
	for address, safe := range map[string]bool{
		"https://parley.example": true, "http://localhost:7700": true, "http://LOCALHOST": true,
		"http://127.0.0.1:7700/": true, "http://[::1]:7700": true,
		"http://parley.example": false, "HTTP://parley.example": false, "http://10.0.0.1": false,
		"http://localhost.example": false, "http://127.0.0.1.example": false, "http://a.localhost": false,
	} {
		if _, err := NewRemote(address, "token"); safe && err != nil || !safe && !errors.Is(err, ErrInTheClear) {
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
	c, _ := NewRemote(server.URL, "token")
	if _, err := c.Login(t.Context()); !strings.Contains(fmt.Sprint(err), other.URL) {
		t.Errorf("got %v", err)
	}
}
