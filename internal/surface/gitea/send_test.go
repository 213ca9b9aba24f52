package gitea_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/forgetest"
)

func TestEachKindOfPostGetsItsReactionAndItsAnswerIsFoundAndEdited(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull, _ := w.openPull("@echo described")
	w.Comment(ana, pull, "@echo commented")
	w.Review(ana, pull, forgetest.Review{
		Body: "@echo reviewed", Comments: []forgetest.LineComment{onLine(2, "@echo on a line")},
	})
	reactions := func(m chat.Inbound) string {
		path := fmt.Sprint("/issues/", pull)
		if id, isComment := strings.CutPrefix(string(m.ID), "issuecomment-"); isComment {
			path = "/issues/comments/" + id
		}
		listed := w.API(http.MethodGet, "/repos/"+w.Owner+"/"+w.Name+path+"/reactions", "")
		return gjson.GetBytes(listed, "0.content").Str
	}
	for i, text := range []string{"described", "commented", "reviewed", "on a line"} {
		m := w.message(text)
		for _, activity := range []string{"is working", "is still working"} {
			must(t, w.app.SetStatus(t.Context(), m, activity))
		}
		same(t, "the reaction to "+text, reactions(m), "eyes")
		must(t, w.app.SetStatus(t.Context(), m, ""))
		same(t, "the reaction afterwards", reactions(m), "")

		id, err := w.app.Post(t.Context(), m.Address, text, chat.View{Body: "A draft"})
		must(t, err)
		found, err := w.app.Find(t.Context(), m.Address, text, time.Now())
		must(t, err)
		same(t, "the answer that is found", found, id)
		must(t, w.app.Edit(t.Context(), m.Address, id, chat.View{Body: "Final"}))
		same(t, "the edit shows", strings.HasPrefix(w.Posts(pull)[i].Body, "Final"), true)
	}

	m := w.message("commented")
	comments, err := w.app.Comments(t.Context(), w.item(pull), 1)
	must(t, err)
	_, linked, _ := w.app.ParseLink(comments.Items[0].Link)
	same(t, "the comment that a link names", linked, m.ID)
	same(t, "the thread's link", w.app.Link(m.Thread, m.Place.Name), w.URL()+"/issues/1")
	wantFault(t, w.app.Edit(t.Context(), m.Address, "issuecomment-999999", chat.View{Body: "Final"}), surface.Gone, "404")
}
