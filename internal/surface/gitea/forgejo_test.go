package gitea_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
	"parley/test/surfacetest"
)

// These tests put stand-ins for the calls that Gitea 1.25 lacks in front of that server.

const repoRoute = "/api/v1/repos/{owner}/{repo}"

func asForgejo(o *gitea.Options, _ *surface.Env) { o.On = gitea.Forgejo }

func answering(format string, values ...any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, format, values...) }
}

// noting answers with a comment, and keeps the request's body.
func noting(body *gjson.Result, id int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		*body = gjson.ParseBytes(sent)
		fmt.Fprintf(w, `{"id": %d}`, id)
	}
}

func TestGITEA10ForgejosRangesAreReadAndAnswered(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	w := runApp(t, newOrg(t).NewHost("app"), asForgejo, standIn(mux))
	pull, commit := w.openPull("")
	w.Review(ana, pull, forgetest.Review{Comments: []forgetest.LineComment{onLine(2, "Why?")}})

	span := forge.Lines{Path: "a.txt", First: 2, Last: 4}
	suggested := forge.NewComment{Lines: span, Suggestion: new("two to four")}
	review := forge.NewReview{Commit: commit, Comments: []forge.NewComment{suggested}}
	_, err := w.app.Review(t.Context(), w.item(pull), review)
	must(t, err)
	posts := w.Posts(pull)
	if text := posts[0].Body; !strings.HasPrefix(text, "Suggested in place of lines 2 to 4:\n\n```\ntwo to four\n```") {
		t.Errorf("a suggestion for a range is %q", text)
	}

	mux.Handle("GET "+repoRoute+"/pulls/1/reviews/{id}/comments", answering(`[{"id": 900001, "body": "Why?",
		"path": "a.txt", "position": 2, "extra_lines_count": 2, "diff_hunk": "@@ -0,0 +1,5 @@\n+1\n+2\n+3\n+4"}]`))
	page, err := w.app.LineComments(t.Context(), w.item(pull), 1)
	must(t, err)
	root := page.Items[0]
	same(t, "the comment's place", root.Where(), "a.txt, lines 2 to 4")
	same(t, "its surface", root.Address.Thread.Surface, gitea.Forgejo)

	var sent gjson.Result
	mux.Handle("POST "+repoRoute+"/pulls/1/reviews/{id}/comments", noting(&sent, 7))
	id, err := w.app.Post(t.Context(), root.Address, "key", chat.View{Body: "Because."})
	must(t, err)
	same(t, "the reply", id, "issuecomment-7")
	same(t, "its place", sent.Get("[path,new_position,old_position,extra_lines_count]").Raw, `["a.txt",2,0,2]`)

	// The newest versions of both servers have a call for replies, and Gitea's has one to resolve.
	mux.Handle("POST "+repoRoute+"/pulls/1/comments/900001/replies", noting(&sent, 8))
	id, err = w.app.Post(t.Context(), root.Address, "another key", chat.View{Body: "As I said."})
	must(t, err)
	same(t, "the reply", id, "issuecomment-8")
	same(t, "its text", strings.HasPrefix(sent.Get("body").Str, "As I said."), true)
	wantFault(t, w.app.Resolve(t.Context(), w.item(pull), root.Thread), surface.Refused, "no call to resolve")
	mux.HandleFunc("POST "+repoRoute+"/pulls/comments/900001/resolve", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	})
	must(t, w.app.Resolve(t.Context(), w.item(pull), root.Thread))
}

func TestGITEA10ForgejosRunsOfActionsAreRead(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	w := runApp(t, newOrg(t).NewEmptyHost("app"), asForgejo, standIn(mux))
	const status = `{"id": %d, "context": %q, "status": "failure", "description": %q,
		"target_url": "/a/b/actions/runs/3/jobs/%[1]d"}`
	mux.Handle("GET "+repoRoute+"/commits/abc/status", answering(`{"statuses": [%s, %s]}`,
		fmt.Sprintf(status, 0, "lint", "Has been cancelled"), fmt.Sprintf(status, 1, "test", "Failing after 3s")))

	run := surfacetest.JSON(`{"run": {"commit_sha": "abc", "repository": {"id": %s}}}`, w.repoID())
	same(t, "the status", w.deliver("action_run_success", run), http.StatusOK)
	w.change(forge.Change{Commit: "abc"})
	same(t, "failures", w.failures(), nil)
	same(t, "the status", w.deliver("action_run_failure", run), http.StatusOK)
	same(t, "failures", w.failures(), []string{"test"})

	checks, err := w.app.Checks(t.Context(), w.URL(), "abc")
	must(t, err)
	id := checks[1].ID
	mux.Handle("GET "+repoRoute+"/actions/runs", answering(`{"workflow_runs": [
		{"id": 71, "html_url": "%[1]s/actions/runs/13"}, {"id": 70, "html_url": "%[1]s/actions/runs/3"}]}`, w.URL()))
	if err := w.app.Log(t.Context(), w.URL(), id, io.Discard); !errors.Is(err, surface.ErrNoLog) {
		t.Errorf("a version that lists no jobs gives %v", err)
	}

	const size = 100 << 20
	mux.Handle("GET "+repoRoute+"/actions/runs/70/jobs", answering(`[{"id": 502}, {"id": 501}]`))
	log := &counter{limit: size}
	streaming := func(_ *gitea.Options, env *surface.Env) {
		rest := env.Transport
		env.Transport = roundTrip(func(r *http.Request) (*http.Response, error) {
			if !strings.HasSuffix(r.URL.Path, "/actions/jobs/502/logs") {
				return rest.RoundTrip(r)
			}
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(log)}, nil
		})
	}
	must(t, openApp(w.Server, asForgejo, standIn(mux), streaming).Log(t.Context(), w.URL(), id, log))
	if log.written != size || log.mostHeld > 1<<20 {
		t.Errorf("%d bytes of the log were passed on, and %d held at once", log.written, log.mostHeld)
	}
}

// counter is both ends of a long log.
type counter struct{ limit, read, written, mostHeld int }

func (c *counter) Read(p []byte) (int, error) {
	n := min(len(p), c.limit-c.read)
	if n == 0 {
		return 0, io.EOF
	}
	c.read += n
	c.mostHeld = max(c.mostHeld, c.read-c.written)
	return n, nil
}

func (c *counter) Write(p []byte) (int, error) {
	c.written += len(p)
	return len(p), nil
}
