package gitea_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
	"parley/test/giteatest"
	"parley/test/surfacetest"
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

	self := w.PersonID(giteatest.Bot)
	live := map[chat.MessageID]chat.Inbound{}
	places := []string{
		"in an issue", "in a comment", "in a description", "on the timeline", "in a review", "on a line", "in a reply",
	}
	for i, where := range places {
		m := w.message(where)
		live[m.ID] = m
		if m.Text != self.Mention()+" "+where || !m.Leading || !slices.Equal(m.Mentions, []chat.PersonID{self}) {
			t.Errorf("%s: read as %q, mentioning %v", where, m.Text, m.Mentions)
		}
		if m.Sender != (chat.Person{ID: w.PersonID(ana), Name: "ana"}) || m.Thread.Workspace != w.Server.Host {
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
	about := w.message("on a line").About
	if !strings.Contains(about, "a.txt, line 2") || !strings.HasSuffix(about, "+2") {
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
	if own := w.message("to in a comment"); !own.Sender.Bot || own.Sender.ID != self {
		t.Errorf("the app's own post came from %+v", own.Sender)
	}

	// A catch-up gives the same messages.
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

func TestGITEA2WhatCameWhileParleyWasDownIsCaughtUp(t *testing.T) {
	t.Parallel()
	w := runApp(t, newOrg(t).NewHost("app"))
	old := w.OpenIssue(ana, "Old", "@echo from before")
	edited, _, err := w.As(eve).CreateIssueComment(w.Owner, w.Name, old, sdk.CreateIssueCommentOption{Body: "Hello"})
	must(t, err)
	// The server's times are whole seconds.
	time.Sleep(time.Until(edited.Created.Add(time.Second)))
	_, _, err = w.As(ana).EditIssueComment(w.Owner, w.Name, edited.ID, sdk.EditIssueCommentOption{Body: "@echo edited"})
	must(t, err)
	w.Comment(ana, old, "@echo first")
	w.Comment(ana, old, "@echo second")
	w.OpenIssue(ana, "New", "", "bug")
	pull, _ := w.openPull("")

	asked := func(since time.Time) (texts []string) {
		for _, m := range w.catchUp(since) {
			if len(m.Mentions) > 0 {
				texts = append(texts, strings.TrimPrefix(m.Text, m.Mentions[0].Mention()+" "))
			}
		}
		return texts
	}
	same(t, "mentions", asked(edited.Created.Add(time.Second)), []string{"first", "second"})
	w.change(forge.Change{Number: pull})
	var events []string
	for _, o := range w.sink.Happenings() {
		events = append(events, o.Post.Work.Title+" "+o.Action+" "+strings.Join(o.Labels, ""))
	}
	same(t, "events", events, []string{"New opened ", "New labeled bug", "A fix opened "})
	same(t, "mentions since an earlier time", asked(edited.Created.Add(-time.Minute)),
		[]string{"from before", "first", "second"})
}

func TestGITEA3ADeliveryNeedsItsSignature(t *testing.T) {
	t.Parallel()
	w := runApp(t, newOrg(t).NewHost("app"))
	push := surfacetest.JSON(`{"ref": "refs/heads/gone", "after": "0000", "repository": {"id": %s}}`, w.repoID())
	surfacetest.RefusesForgeries(t, push, giteatest.WebhookSecret, func(secret, signature string, body []byte) int {
		app := w.app
		if secret == "" {
			app = openApp(w.Server, func(o *gitea.Options, _ *surface.Env) { o.WebhookSecret = "" })
		}
		return surfacetest.Send(app.Handler(), body, "X-Gitea-Event", "push", "X-Gitea-Signature", signature).Code
	})
	same(t, "changes", w.sink.Changes(), []forge.Change{{Repository: w.URL() + ".git", Branch: "gone"}})

	same(t, "a list for an event", w.deliver("push", []byte(`[]`)), http.StatusBadRequest)
	bare := surfacetest.JSON(`{"repository": {"id": %s}}`, w.repoID())
	for _, event := range []string{"wiki", "issues", "issue_comment", "pull_request", "pull_request_approved", "status"} {
		same(t, event+" with nothing in it", w.deliver(event, bare), http.StatusOK)
		same(t, event+" with no repository", w.deliver(event, []byte(`{}`)), http.StatusOK)
	}
	same(t, "messages and occurrences", len(w.sink.Received())+len(w.sink.Happenings()), 0)
}

func TestFACT4GITEA2AnEditInAReviewIsReadAndStartsNothing(t *testing.T) {
	t.Parallel()
	w := runApp(t, newOrg(t).NewHost("app"))
	pull, _ := w.openPull("")
	w.Review(eve, pull, forgetest.Review{Body: "Kept"})
	// The timeline is longer than one of the server's pages.
	for range 8 {
		w.Comment(ana, pull, "Filler")
	}
	w.Review(eve, pull, forgetest.Review{Body: "First text", Comments: []forgetest.LineComment{onLine(2, "First line")}})
	before := w.catchUp(time.Time{})
	time.Sleep(time.Until(before[len(before)-1].SentAt.Add(2 * time.Second)))
	for _, m := range before {
		if kind, isFirst := strings.CutPrefix(m.Text, "First "); isFirst {
			id, err := strconv.ParseInt(strings.TrimPrefix(string(m.ID), "issuecomment-"), 10, 64)
			must(t, err)
			edit := sdk.EditIssueCommentOption{Body: "@echo second " + kind}
			_, _, err = w.As(ana).EditIssueComment(w.Owner, w.Name, id, edit)
			must(t, err)
		}
	}

	history, err := w.app.History(t.Context(), before[0].Address, time.Time{})
	must(t, err)
	for _, end := range []string{"Kept", "second text", "second line"} {
		if !slices.ContainsFunc(history, func(m chat.Inbound) bool { return strings.HasSuffix(m.Text, end) }) {
			t.Errorf("the history lacks %q", end)
		}
	}
	reviews, err := w.app.Reviews(t.Context(), w.item(pull), 1)
	must(t, err)
	same(t, "the reviews", []string{reviews.Items[0].Body, reviews.Items[1].Body}, []string{"Kept", "@echo second text"})
	for _, m := range w.catchUp(time.Time{}) {
		if len(m.Mentions) > 0 {
			t.Errorf("Ana's edit counts as a request by %s: %q", m.Sender.Name, m.Text)
		}
	}
}
