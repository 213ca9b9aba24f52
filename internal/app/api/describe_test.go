package api

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
)

var update = flag.Bool("update", false, "write docs/openapi.json")

func TestTheCommittedDescriptionIsTheServedOne(t *testing.T) {
	const path = "../../../docs/openapi.json"
	w := httptest.NewRecorder()
	New(t.Context(), nil, nil).Local().ServeHTTP(w, httptest.NewRequest(http.MethodGet, descriptionPath, nil))
	var served bytes.Buffer
	if err := json.Indent(&served, append(w.Body.Bytes(), '\n'), "", "  "); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, served.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if committed, _ := os.ReadFile(path); !bytes.Equal(committed, served.Bytes()) {
		t.Error("docs/openapi.json is stale; run `make generate`")
	}
}
