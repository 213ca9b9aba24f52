package scenario

import (
	"fmt"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/people/account"
	"parley/internal/surface/sentry"
	"parley/test/connectortest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

// listedFor gives the conversations in a caller's list, newest first.
func (w *world) listedFor(by ops.Caller) []resource.Thread {
	w.Helper()
	page, err := w.node.Ops.Threads(w.Context(), by, ops.Listing{Limit: 50})
	w.must(err)
	return page.Threads
}

// wantShutOut checks that no list, search, page, stream or export has a conversation for a visitor.
func (v visitor) wantShutOut(id chat.ConversationID, word string) {
	w, service := v.w, v.w.node.Ops
	w.Helper()
	w.wantAbsent(v.get("/threads")+v.get("/search?q="+word), string(id))
	_, pageErr := v.Get("/threads/" + string(id))
	_, transcriptErr := service.Transcript(w.Context(), v.by, id, 0, 50)
	_, streamErr := service.Events(w.Context(), v.by, id, 0)
	if pageErr == nil || transcriptErr == nil || streamErr == nil {
		w.Errorf("%s reads it: page %v, transcript %v, stream %v", v.by.Account(), pageErr, transcriptErr, streamErr)
	}
}

func TestROOM7ARunWithNoPlaceIsAsPrivateAsItsRepository(t *testing.T) {
	scenario(t, func(w *world) {
		viewer, admin := w.visitor("vic", account.Viewer), w.visitor("ada", account.Admin)
		author := ops.SignedIn(w.users[0])
		w.github.Open(gh.Issue{By: gh.Ana, Body: "The merger."})
		w.pass(time.Minute)
		own := w.listedFor(author)
		if len(own) != 1 {
			w.Fatalf("the event's author has the list %+v", own)
		}
		run := own[0].ID
		_, err := w.node.Ops.Transcript(w.Context(), author, run, 0, 50)
		w.must(err)
		viewer.wantShutOut(run, "triaged")
		admin.wantShutOut(run, "triaged")
		_, err = w.node.Ops.Send(w.Context(), admin.by, ops.Send{To: run, Text: "!status"})
		w.wantText(fmt.Sprint(err), "takes a grant")

		// One grant covers the source's earlier runs and its later ones.
		const source = "runs:github/acme/app"
		w.wantText(admin.get("/access"), source)
		admin.refused("No private room", "/access/grant", "place", "runs:github/acme/typo", "name", "vic")
		w.must(w.node.Ops.GrantAccess(w.Context(), admin.by, source, "vic"))
		w.github.Open(gh.Issue{By: gh.Ana})
		w.pass(time.Minute)
		if listed := w.listedFor(viewer.by); len(listed) != 2 {
			w.Errorf("with a grant, the list is %+v", listed)
		}
		w.wantText(viewer.get("/threads/"+string(run)), "triaged")
		w.must(w.node.Ops.RevokeAccess(w.Context(), admin.by, source, "vic", false))
		viewer.wantShutOut(run, "triaged")

		w.github.Public = true
		w.github.Open(gh.Issue{By: gh.Ana})
		w.pass(time.Minute)
		open := w.listedFor(viewer.by)
		if len(open) != 1 {
			w.Fatalf("after a public repository's event, the list is %+v", open)
		}
		w.wantText(viewer.get("/search?q=triaged"), string(open[0].ID))
	}, onGitHub, operator("github:1"), reacts(agent.Reaction{Kind: "issue", Run: agent.Run{Text: "{say triaged}"}}))
}

func TestROOM7PLAN8APrivateRunSetsNoSchedule(t *testing.T) {
	scenario(t, func(w *world) {
		author := ops.SignedIn(w.users[0])
		w.github.Open(gh.Issue{By: gh.Ana})
		w.pass(time.Minute)
		run := w.listedFor(author)[0].ID
		_, err := w.node.Ops.Send(w.Context(), author, ops.Send{To: run, Text: scheduleReport})
		w.must(err)
		w.pass(2 * time.Second)
		reply, err := w.node.Store.LastReply(w.Context(), run)
		w.must(err)
		w.wantText(reply.Text, "This run is private and in no channel")
	}, onGitHub, operator("github:1"), reacts(agent.Reaction{Kind: "issue", Run: agent.Run{Text: "{say triaged}"}}))
}

func TestROOM7SentrysRunsAndThoseOfAPrivateLinearTeamArePrivate(t *testing.T) {
	run := agent.Run{Text: "{say triaged}"}
	scenario(t, func(w *world) {
		viewer, admin := w.visitor("vic", account.Viewer), w.visitor("ada", account.Admin)
		alert := surfacetest.JSON(`{"action":"created","data":{"issue":{"id":"1","project":{"slug":"web"}}}}`)
		surfacetest.Send(w.elsewhere[sentry.Name].To, alert, "Sentry-Hook-Signature", surfacetest.Sign("secret", alert))
		for _, visibility := range []string{"private", "restricted", "public"} {
			w.linear.Visibility = visibility
			w.linear.Label(lt.Ana, "labelled-"+visibility, "bug")
			w.linear.Begin(lt.Ana, "asked-"+visibility, "{say answered}")
			w.pass(time.Minute)
		}
		w.wantPrompts(7)
		if listed := w.listedFor(viewer.by); len(listed) != 2 {
			w.Errorf("want the public team's run and conversation, got %+v", listed)
		}
		w.wantText(admin.get("/access"), "runs:linear/ENG", "runs:sentry/web")
	}, onLinear, reacts(agent.Reaction{Kind: "sentry", Run: run}, agent.Reaction{Kind: "linear_issue", Run: run}),
		func(w *world) {
			w.also(sentry.Name, surfacetest.NewFake(w.T, webtest.InMemory), sentry.Options{ClientSecret: "secret"})
		})
}

func TestASK6APrivateRunThatNoOperatorReadsIsDeniedAtOnce(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		admin := w.visitor("ada", account.Admin)
		w.github.Push(gh.Ana, "trunk")
		w.pass(time.Minute)
		w.must(w.node.Ops.GrantAccess(w.Context(), admin.by, "runs:github/acme/app", "ada"))
		w.wantText(admin.get("/threads/"+string(w.listedFor(admin.by)[0].ID)), "no operator can read this run")

		w.github.Push(gh.Ana, "trunk")
		w.pass(time.Minute)
		waiting, err := w.node.Ops.Approvals(w.Context(), admin.by)
		if err != nil || len(waiting.Approvals) != 1 {
			w.Errorf("with a reader who can decide, got %+v, %v", waiting, err)
		}
	}, withBank(&bank, "", policy.Rule{Tool: "bank/pay", Action: policy.Ask}), onGitHub,
		reacts(agent.Reaction{Kind: "push", Run: agent.Run{Text: pay}}))
}
