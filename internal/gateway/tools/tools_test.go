package tools

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnOversizedCallIsRefused(t *testing.T) {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(strings.Repeat(" ", maxRequest+1)))
	r.Header = http.Header{"Authorization": {"Bearer t"}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if New("t").ServeHTTP(w, r); w.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}
