package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// An upload has a limit of its own.
func TestEveryRouteRefusesAnOversizedBody(t *testing.T) {
	s := New(t.Context(), nil, nil)
	described := describe(http.NewServeMux())
	s.addRoutes(described)
	routes := map[string]http.Handler{"/v1/wake": Wake("token", nil, nil)}
	for path, item := range described.OpenAPI().Paths {
		if item.Post != nil && item.Post.RequestBody != nil && item.Post.OperationID != "upload" {
			routes[path] = s.Local()
		}
	}
	body := strings.Repeat(" ", maxBody+1)
	for path, handler := range routes {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
		r.Header.Set("Authorization", "Bearer token")
		handler.ServeHTTP(w, r)
		if w.Code != http.StatusRequestEntityTooLarge {
			t.Errorf("%s: got %d %s", path, w.Code, w.Body)
		}
	}
}
