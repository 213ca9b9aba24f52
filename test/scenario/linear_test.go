package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/policy"
	"parley/test/connectortest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
)

// The payloads here are composed from Linear's schema, against which the fake also checks each query.

func TestLINEAR1AnIssueThatIsHandedOverBringsItsFilesAndNoBoilerplate(t *testing.T) {
	scenario(t, func(w *world) {
		uploads := w.linear.URL + "/uploads/"
		w.linear.Image = "![earlier.png](" + uploads + "earlier)"
		description := "It fails. ![shot.png](" + uploads + "shot) [log.txt](<" + uploads + "log>) " +
			"![foreign.png](https://example.com/x.png)"
		w.linear.HandOver(lt.Ana, "issue", description, "")
		w.pass(4 * time.Second)
		for _, piece := range []string{
			"This issue was handed to you.", "/shot.png", "/log.txt", "/earlier.png", "!agent session", "!foreign.png",
		} {
			w.wantPrompt(piece)
		}

		w.linear.HandOver(lt.Ana, "other", "", "@echo {say From the thread.}")
		w.same(w.inLinear("other"), "response From the thread.")
	}, onLinear)
}

func TestLINEAR2WhatIsTurnedAwayOrFailsEndsItsSessionWithAnError(t *testing.T) {
	scenario(t, func(w *world) {
		const refusal = "error echo is not set up to answer you."
		w.linear.HandOver(lt.Gus, "first", "", "")
		w.linear.HandOver(lt.Gus, "second", "", "")
		w.wantText(w.inLinear("first"), refusal)
		w.wantText(w.inLinear("second"), refusal)

		w.linear.Begin(lt.Ana, "private", "!link")
		w.wantText(w.inLinear("private"), "error That command's reply is for you alone")
		w.wantPrompts(0)

		w.linear.Begin(lt.Ana, "failing", "{fail}")
		if shown := w.inLinear("failing"); !strings.HasPrefix(shown, "error ") {
			w.Errorf("a failure shows as %q", shown)
		}

		// These two are said in the open on every surface.
		busy := w.linear.Begin(lt.Ana, "busy", "{wait 1m}")
		w.pass(2 * time.Second)
		w.linear.Prompt(lt.Ana, busy, "{say waiting}", "")
		w.pass(2 * time.Second)
		w.settings.Disabled = true
		w.reload()
		w.pass(time.Minute)
		w.wantText(w.inLinear("busy"), "error echo is")
		w.linear.HandOver(lt.Ana, "disabled", "", "")
		w.wantText(w.inLinear("disabled"), "error echo is")
	}, onLinear, queues)
}

func TestLINEAR3ASessionShowsActionsAndThePullRequestsLink(t *testing.T) {
	scenario(t, func(w *world) {
		w.linear.Begin(lt.Ana, "busy", strings.Repeat("{tool 1s}", 35))
		w.pass(time.Minute)
		actions := slices.DeleteFunc(w.linear.On("busy"), func(a lt.Written) bool { return a.Type != "action" })
		if len(actions) < 3 || len(actions) > 4 || !strings.HasPrefix(actions[0].Body, "shell ") {
			w.Errorf("35 s of calls made the actions %+v", actions)
		}

		session := w.linear.Begin(lt.Ana, "issue", openPull)
		w.pass(2 * time.Second)
		w.github.Merge(gh.Ben, w.pullFrom(message{}).number)
		w.pass(newsTakes)
		links := w.linear.Links(session)
		if !strings.HasPrefix(links, "Pull request #1 http") || strings.Count(links, "/pull/1") != 1 {
			w.Errorf("the session's links are %q", links)
		}
	}, withPulls, onLinear)
}

func TestLINEAR4AnApprovalIsAChoiceThatOnlyAnOperatorCanMakeOnce(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		session := w.linear.Begin(lt.Ana, "issue", pay+pay)
		w.pass(4 * time.Second)
		written := w.linear.On("issue")
		options := written[slices.IndexFunc(written, func(a lt.Written) bool { return a.Type == "elicitation" })].Options
		if len(options) != 3 || options["Deny"] == "" {
			w.Fatalf("the choices are %q", options)
		}
		pick := func(by string) {
			w.linear.Prompt(by, session, options["Approve"], "")
			w.pass(4 * time.Second)
		}
		pick(lt.Ana)
		w.wantPaid(&bank)
		pick(lt.Ben)
		w.wantPaid(&bank, paid)
		pick(lt.Ben)
		w.wantPaid(&bank, paid)
	}, withBank(&bank, "", policy.Rule{Tool: "bank/pay", Action: policy.Ask}), onLinear, operator("linear:"+lt.Ben))
}
