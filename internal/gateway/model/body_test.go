package model_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCALL1AFieldThatComesTwiceIsRefused(t *testing.T) {
	each(t, func(r *rig, path string) {
		defer r.gateway.Grant(r.grant)()
		r.want(path, token, `{"model":"cheap","model":"dear"}`, 400, "twice")
		r.want(path, token, `{"model":"cheap","M\u004fdel":"dear"}`, 400, "twice")
	})
}

func TestCALL2ALargeRequestArrivesWholeIsScreenedToItsEndAndLeavesNoFile(t *testing.T) {
	large := `{"model":"m","system":"` + strings.Repeat(`\"é`, 1<<20) + `"`
	each(t, func(r *rig, path string) {
		r.gateway.Scratch = r.TempDir()
		defer r.gateway.Grant(r.grant)()
		r.want(path, token, large+`,"tools":[{"type":"mcp"}]}`, 400, "outside the sandbox")
		r.want(path, token, large+"}", 200, "")

		// This one has no stated length.
		req, _ := http.NewRequest(http.MethodPost, r.url+path, io.MultiReader(strings.NewReader(large+"}")))
		req.Header.Set("X-Api-Key", token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			r.Fatal(err)
		}
		resp.Body.Close()
		calls := r.provider.Requests()
		if len(calls) != 2 || calls[0].Body != large+"}" || calls[1].Body != large+"}" {
			r.Errorf("the provider had %d calls, or not whole ones", len(calls))
		}
		if left, _ := os.ReadDir(r.gateway.Scratch); len(left) > 0 {
			r.Errorf("%v is left", left)
		}
	})
}

func TestCALL2ADiskThatCannotHoldARequestIsNamedWithoutItsPath(t *testing.T) {
	each(t, func(r *rig, path string) {
		r.gateway.Scratch = filepath.Join(r.TempDir(), "missing")
		defer r.gateway.Grant(r.grant)()
		said := r.want(path, token, `{"system":"`+strings.Repeat("x", 3<<20)+`"}`, 400, "disk could not hold")
		if strings.Contains(said, "missing") {
			r.Errorf("the sandbox is told %s", said)
		}
		r.want(path, token, asking("hello"), 200, "")
	})
}

func TestCALL3ASearchGoesOutOnlyIfTheTurnAgreesAndIsCounted(t *testing.T) {
	const offering = `{"stream":true,"tools":[{"type":"web_search_20250305"}],"messages":[{"role":"user","content":"x"}]}`
	each(t, func(r *rig, path string) {
		searches := map[string]string{path: offering}
		if path == "/responses" {
			searches = map[string]string{"/alpha/search": `{"commands":{"search_query":[{"q":"cats"}]}}`}
		}
		for path, body := range searches {
			var asked json.RawMessage
			for why, search := range map[string]func(context.Context, json.RawMessage) error{
				"this agent has none": nil,
				"the turn is held":    func(context.Context, json.RawMessage) error { return errors.New("the turn is held") },
			} {
				r.grant.Search = search
				revoke := r.gateway.Grant(r.grant)
				r.want(path, token, body, 400, why)
				revoke()
			}
			if len(r.metered) > 0 {
				r.Errorf("a refused search was metered as %+v", <-r.metered)
			}
			r.grant.Search = func(_ context.Context, commands json.RawMessage) error {
				asked = commands
				return nil
			}
			revoke := r.gateway.Grant(r.grant)
			r.want(path, token, body, 200, "")
			revoke()
			call := <-r.metered
			if call.Terms.Searches != 1 || strings.Contains(body, "cats") != strings.Contains(string(asked), "cats") {
				r.Errorf("%s was asked about as %s, and metered as %+v", path, asked, call)
			}
		}
		if calls := r.provider.Requests(); len(calls) != len(searches) {
			r.Errorf("the provider had %d calls", len(calls))
		}
	})
}

func TestMODEL8OpenAIsOwnSearchToolIsRefusedThoughTheTurnMaySearch(t *testing.T) {
	each(t, func(r *rig, path string) {
		if path != "/responses" {
			return
		}
		r.grant.Search = func(context.Context, json.RawMessage) error { return nil }
		defer r.gateway.Grant(r.grant)()
		r.want(path, token, `{"tools":[{"type":"web_search"}],"input":"Open e.example/x"}`, 400, "runs at the provider")
	})
}
