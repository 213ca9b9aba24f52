package client

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTheClientGivesUpOnAnOversizedAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `"%200s"`, "")
	}))
	defer server.Close()
	c, _ := Remote{Address: server.URL, Token: "token"}.Client()
	c.limit = 100
	_, whole := call[string](t.Context(), c, request{})
	for _, err := range []error{whole, c.Events(t.Context(), "c", 0, Watcher{})} {
		if !errors.Is(err, errLong) || IsTemporary(err) {
			t.Errorf("got %v", err)
		}
	}
}
