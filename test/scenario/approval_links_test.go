package scenario

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/test/slacktest"
)

var approvalPage = regexp.MustCompile(`/approvals/(\w+)`)

// linkedApproval finds an approval's page and id in what a thread shows.
func (w *world) linkedApproval(shown string) (page, id string) {
	w.Helper()
	found := approvalPage.FindStringSubmatch(shown)
	if found == nil {
		w.Fatalf("no approval's page is named in %q", shown)
	}
	return found[0], found[1]
}

// wantHiddenApproval checks that someone can neither open nor decide an approval.
func (w *world) wantHiddenApproval(from visitor, id string) {
	w.Helper()
	_, err := w.node.Ops.Approval(w.Context(), from.by, id)
	w.wantText(fmt.Sprint(err), "nothing that you can see")
	_, err = w.node.Ops.Decide(w.Context(), from.by, id, chat.Decision{Action: chat.Approve})
	if err == nil {
		w.Error("the approval was decided")
	}
}

func TestASK6LIFE10TheLinkInAPrivateSharedChannelOpensThatApprovalToAnOperator(t *testing.T) {
	scenario(t, func(w *world) {
		olga, ada := w.visitor("olga", account.Operator), w.visitor("ada", account.Admin)
		w.Share(slacktest.Private)
		root := w.say(ana, slacktest.Private, w.echo.Mention()+" "+pay)
		w.pass(5 * time.Second)
		w.wantAbsent(w.everShown(root), "kim")
		page, id := w.linkedApproval(w.everShown(root))

		// Only the thread has the id, and the id is no use to someone who could not decide.
		w.wantAbsent(ada.get("/approvals"), id)
		w.wantHiddenApproval(w.visitor("mia", account.Member), id)

		w.wantText(olga.get(page), "kim@example.com")
		_, err := w.node.Ops.Decide(w.Context(), olga.by, id, chat.Decision{Action: chat.Approve})
		w.must(err)
		w.pass(5 * time.Second)
		w.wantText(w.everShown(root), "It is approved")
		w.wantText(olga.get(page), "Approved by olga")
		if listed := w.listedFor(olga.by); len(listed) > 0 {
			w.Errorf("the list is %+v", listed)
		}

		// The audit log has the id of an approval that is closed.
		w.wantHiddenApproval(ada, id)
	}, asksBeforePaying(), func(w *world) { w.publicURL = consoleURL })
}

func TestASK6ATeamsSharedChannelNamesItsApprovalWithoutAPublicURL(t *testing.T) {
	scenario(t, func(w *world) {
		olga := w.visitor("olga", account.Operator)
		page, _ := w.linkedApproval(w.inTeams(w.askInTeams("shared", pay)))
		w.wantText(olga.get(page), "kim@example.com")
	}, asksBeforePaying(), onTeams)
}

func TestASK6AnIdOpensAnApprovalInAPrivateChannelButNotInADM(t *testing.T) {
	scenario(t, func(w *world) {
		olga := w.visitor("olga", account.Operator)
		root := w.say(ana, slacktest.Private, w.echo.Mention()+" "+pay)
		w.pass(5 * time.Second)
		page, _ := w.linkedApproval(w.everShown(root))
		w.wantText(olga.get(page), "kim@example.com")

		dm := w.say(ben, w.echo.DM(ben), pay)
		w.pass(5 * time.Second)
		_, id := w.linkedApproval(w.everShown(dm))
		w.wantHiddenApproval(olga, id)
	}, asksBeforePaying(), func(w *world) { w.publicURL = consoleURL })
}
