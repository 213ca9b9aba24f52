package gitea_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/forgetest"
	"parley/test/giteatest"
)

// fetched gives each file's name and content.
func (w world) fetched(files []chat.File) (all []string) {
	w.t.Helper()
	for _, f := range files {
		var content strings.Builder
		name, err := w.app.Fetch(w.t.Context(), f, &content)
		must(w.t, err)
		all = append(all, name+": "+content.String())
	}
	slices.Sort(all)
	return all
}

func TestGITEA9APrivateRepositorysAttachmentsReachTheAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull, commit := w.openPull("")
	// JSON that is downloaded is not cut like the API's.
	long := `"` + strings.Repeat("x", 1<<20) + `"`

	shot, data := w.Upload(ana, "shot.png", "a picture"), w.Upload(ana, "data.json", long)
	w.Submit(ana, "/issues/1/comments", url.Values{
		"content": {"@echo see ![image](/attachments/" + shot + ")"}, "files": {shot, data},
	})
	same(t, "a comment's files", w.fetched(w.message("see").Files), []string{"data.json: " + long, "shot.png: a picture"})

	w.Submit(ana, "/pulls/1/files/reviews/comments", url.Values{
		"origin": {"diff"}, "side": {"proposed"}, "path": {"a.txt"}, "line": {"2"}, "single_review": {"true"},
		"latest_commit_id": {commit}, "content": {"@echo this line"}, "files": {w.Upload(ana, "trace.txt", "a trace")},
	})
	onLine := w.message("this line")
	same(t, "the files on a line", w.fetched(onLine.Files), []string{"trace.txt: a trace"})
	page, err := w.app.LineComments(t.Context(), w.item(pull), 1)
	must(t, err)
	same(t, "those files in the list", page.Items[0].Files, onLine.Files)
	history, err := w.app.History(t.Context(), onLine.Address, time.Time{})
	must(t, err)
	same(t, "those files in the history", history[len(history)-1].Files, onLine.Files)

	other := w.Another("secret").(*giteatest.Host)
	secret := other.Upload(ana, "secret.txt", "a secret")
	other.Submit(ana, "/issues/new", url.Values{"title": {"Secret"}, "content": {"@echo hush"}, "files": {secret}})
	same(t, "a description's files", w.fetched(w.message("hush").Files), []string{"secret.txt: a secret"})
	w.Comment(eve, pull, "@echo read [it]("+other.URL()+"/attachments/"+secret+") "+
		"and ![it](https://elsewhere.invalid/attachments/"+shot+")")
	linked := w.message("read").Files
	same(t, "files that are linked", len(linked), 1)
	var content strings.Builder
	_, err = w.app.Fetch(t.Context(), linked[0], &content)
	wantFault(t, err, surface.Refused, "it belongs to another repository")
	same(t, "its content", content.String(), "")

	w.Review(ana, pull, forgetest.Review{Comments: []forgetest.LineComment{{Lines: page.Items[0].Lines, Body: "More"}}})
	w.Resolve(ana, pull, "this line")
	page, err = w.app.LineComments(t.Context(), w.item(pull), 1)
	must(t, err)
	same(t, "resolved on the page", []bool{page.Items[0].Resolved, page.Items[1].Resolved}, []bool{true, true})
}
