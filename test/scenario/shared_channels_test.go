package scenario

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/domain/policy"
	"parley/internal/store"
	"parley/internal/surface/teams"
	"parley/test/connectortest"
	gh "parley/test/githubtest"
	tt "parley/test/teamstest"
)

func asksBeforePaying() func(*world) {
	return withBank(new(connectortest.Bank), "", policy.Rule{Tool: "bank/pay", Action: policy.Ask})
}

// wantGuardedApproval checks that a Teams thread shows an approval, and none of its details.
func (w *world) wantGuardedApproval(thread string) {
	w.Helper()
	w.wantText(w.inTeams(thread), "decide it in the console")
	w.wantAbsent(fmt.Sprint(w.teams.In(thread)), "kim", "Approve")
}

func TestLIFE10ATeamsSharedChannelStaysGuardedWhenDeliveriesLeaveTheTypeOut(t *testing.T) {
	scenario(t, func(w *world) {
		thread := w.askInTeams("shared", "{say hi}")
		w.wantText(w.inTeams(thread), "hi")
		w.restart()

		w.teams.Say(tt.Ana, thread, tt.Mention+" "+pay)
		w.wantGuardedApproval(thread)
		w.wantGuardedApproval(w.askInTeams("", pay))

		woken, err := w.node.Ops.Wake(w.Context(), ops.Wake{Agent: "echo", Channel: tt.Channel, Text: "{say hi}"}, "")
		w.must(err)
		w.pass(5 * time.Second)
		_, err = w.node.Ops.Wake(w.Context(), ops.Wake{Agent: "echo", Thread: woken.Thread, Text: pay}, "")
		w.must(err)
		w.wantGuardedApproval(tt.Channel + ";messageid=" + woken.Thread[len(tt.Channel)+1:])

		w.inTeams(w.askInTeams("standard", "{say hi}"))
		unshared := w.askInTeams("", pay)
		w.inTeams(unshared)
		w.wantText(fmt.Sprint(w.teams.In(unshared)), "kim", "Approve")
	}, asksBeforePaying(), onTeams)
}

func TestLIFE10ARunInATeamsSharedChannelGetsNoPrivateRepository(t *testing.T) {
	scenario(t, func(w *world) {
		w.inTeams(w.askInTeams("shared", "{say hi}"))

		w.github.Open(gh.Issue{By: gh.Ana})
		w.pass(time.Minute)
		w.wantPrompts(2)
		apps, err := w.node.Store.ListApps(w.Context())
		w.must(err)
		i := slices.IndexFunc(apps, func(app store.App) bool { return app.Surface == teams.Name })
		newest, err := w.node.Store.RecentThreads(w.Context(), apps[i].ID, 1)
		w.must(err)
		w.wantText(w.inTeams(tt.Channel+";messageid="+newest[0].Thread), "triaged", "without the repositories")
	}, onGitHub, onTeams, withTwoRepositories,
		reacts(agent.Reaction{Kind: "issue", Run: agent.Run{Text: "{say triaged}", Channel: tt.Channel}}))
}
