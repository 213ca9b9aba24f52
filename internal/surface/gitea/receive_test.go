package gitea_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/test/forgetest"
)

func TestGITEA1MentionsAreTakenWhereverTheyAreWrittenAndAnsweredThere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	since := time.Now()
	issue := w.OpenIssue(ana, "It breaks", "@echo in an issue<!-- hidden -->")
	w.Comment(ana, issue, "@Echo in a comment")
	pull, commit := w.openPull("@echo in a description")
	w.Comment(ana, pull, "@echo on the timeline")
	w.Review(ana, pull, forgetest.Review{
		Verdict: forge.Commented, Body: "@echo in a review",
		Comments: []forgetest.LineComment{onLine(2, "@echo on a line"), onLine(4, "no mention")},
	})
	w.Reply(ana, pull, "no mention", "@echo in a reply")

	live := map[chat.MessageID]chat.Inbound{}
	places := []string{"in an issue", "in a comment", "in a description", "on the timeline", "in a review", "on a line", "in a reply"}
	for i, where := range places {
		m := w.message(where)
		live[m.ID] = m
		self := w.sink.self
		if m.Text != self.Self.Mention()+" "+where || !m.Leading || !slices.Equal(m.Mentions, []chat.PersonID{self.Self}) {
			t.Errorf("%s: read as %q, mentioning %v", where, m.Text, m.Mentions)
		}
		if m.Sender != (chat.Person{ID: w.PersonID(ana), Name: "ana"}) || m.Thread.Workspace != self.Workspace {
			t.Errorf("%s: sent by %+v in %+v", where, m.Sender, m.Thread)
		}
		if m.Root != (i == 0 || i == 2) || m.Late || m.Public || !m.Place.Private {
			t.Errorf("%s: %+v", where, m)
		}
		must(t, w.app.Complete(t.Context(), &m))
		onPull := m.Work.Number == pull && m.Work.Commit == commit && m.Work.Branch == "fix" && m.Work.Base == "trunk"
		if onPull != (i >= 2) || m.Work.Fork || m.Work.URL != w.URL()+".git" {
			t.Errorf("%s: is about %+v", where, m.Work)
		}
	}
	if about := w.message("on a line").About; !strings.Contains(about, "a.txt, line 2") || !strings.HasSuffix(about, "+2") {
		t.Errorf("a comment on a line is about %q", about)
	}
	w.change(forge.Change{Number: pull})
	w.change(forge.Change{Branch: "fix"})

	for _, where := range places[1:] {
		_, err := w.app.Post(t.Context(), w.message(where).Address, where, chat.View{Label: "[echo]", Body: "to " + where})
		must(t, err)
	}
	var replies []string
	for _, p := range w.Posts(pull) {
		replies = append(replies, p.ReplyTo)
	}
	if want := []string{"", "", "", "@echo on a line", "no mention"}; !slices.Equal(replies, want) {
		t.Errorf("the answers are replies to %q", replies)
	}
	if own := w.message("to in a comment"); !own.Sender.Bot || own.Sender.ID != w.sink.self.Self {
		t.Errorf("the app's own post came from %+v", own.Sender)
	}

	// GITEA-2: a catch-up gives the same messages.
	for _, m := range w.catchUp(since) {
		was, known := live[m.ID]
		if !known && len(m.Mentions) > 0 {
			t.Errorf("a catch-up has a new mention: %+v", m)
		}
		if known && (m.Address != was.Address || m.Text != was.Text || m.Root != was.Root || !m.Late) {
			t.Errorf("%+v was caught up as %+v", was, m)
		}
		delete(live, m.ID)
	}
	if len(live) > 0 {
		t.Errorf("a catch-up lacks %+v", live)
	}
}
