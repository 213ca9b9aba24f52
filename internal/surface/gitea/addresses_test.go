package gitea_test

import (
	"net/http"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/test/forgetest"
	"parley/test/markdowntest"
)

func TestCOMMIT20GiteaDrawsAnAnswersAddressesWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Push(forgetest.Ana, forgetest.Commit{Branch: "work", Files: map[string]string{"work.txt": "done\n"}})
	pull, err := w.app.OpenPullRequest(t.Context(), w.URL(), forge.NewPullRequest{Title: "Work", Head: "work"})
	must(t, err)
	_, err = w.app.Post(t.Context(), pull.Address, "key", chat.View{Body: markdowntest.Addresses})
	must(t, err)

	request := surface.JSON(map[string]string{"Mode": "comment", "Text": w.Posts(pull.Number)[0].Body})
	page := markdowntest.Drawn(t, "Gitea", w.API(http.MethodPost, "/markup", string(request)))
	markdowntest.WantAddresses(t, page)
	if w.Pinged() {
		t.Error("Eve was pinged")
	}
}
