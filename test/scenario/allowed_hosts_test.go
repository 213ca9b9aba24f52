package scenario

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/test/connectortest"
	gh "parley/test/githubtest"
)

// reaches has the newest sandbox ask for a host, as a service does at any time. Nothing is behind the gateway, so a
// request that it lets through ends in 502.
func (w *world) reaches(host string) bool {
	var gateway http.Handler
	w.agent.with(func() { gateway = w.agent.session.gateway })
	answer := httptest.NewRecorder()
	gateway.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://"+host+"/", nil))
	return answer.Code == http.StatusBadGateway
}

func (w *world) wantReach(host string, want bool) {
	w.Helper()
	if got := w.reaches(host); got != want {
		w.Errorf("the sandbox reaches %s: %t", host, got)
	}
}

// idIn finds the first id that a text gives for !allow or !revoke.
func (w *world) idIn(text string) string {
	w.Helper()
	found := regexp.MustCompile(`(?:!allow|!revoke) ([a-z2-7]{8})`).FindStringSubmatch(text)
	if found == nil {
		w.Fatalf("%q has no id", text)
	}
	return found[1]
}

func TestGRANT11ARefusedHostIsAllowedAtOnceAndRevokedWithTheRest(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{fetch pkg.example}{fetch pkg.example}{wait 1m}{say one}")
		notice := w.card(root)
		w.wantText(notice.String(), "The sandbox refused pkg.example.", `network: ["pkg.example"]`,
			"covers sending anything to pkg.example, at public addresses")
		w.click(ana, notice, allowButton)
		w.wantText(w.told(ana).Plain(), "Only an operator")
		w.wantReach("pkg.example", false)
		w.click(ben, notice, allowButton)
		w.wantReach("pkg.example", true)
		w.wantReach("pkg.example", true)
		id := w.idIn(w.card(root).String())

		w.pass(time.Minute)
		w.same(fmt.Sprint(len(w.echo.Posts(root)), w.agent.starts), "2 1")
		w.wantReach("pkg.example", true)
		w.wantReach("sub.pkg.example", false)
		w.wantReach("pkg.example:8080", false)
		w.ask("{say another thread}")
		w.wantReach("pkg.example", false)

		w.restart()
		w.reply(ana, root, "{say two}")
		w.wantReach("pkg.example", true)
		w.wantText(w.command(root, "!allowed"), id+": sending anything to pkg.example", "uses: 2")
		w.command(root, "!revoke all")
		w.wantReach("pkg.example", false)
		w.same(w.auditOf(id), "decision by ben, allow by ben, allow_used by ana, allow_used by ana, allow_revoked by ana")

		// It is offered again, and the offer outlasts the turn.
		w.reply(ana, root, "{fetch pkg.example}{say three}")
		w.reply(ana, root, "{say four}")
		w.click(cy, w.card(root), allowButton)
		w.wantReach("pkg.example", true)
		w.users = w.users[:1]
		w.reload()
		w.pass(10 * time.Second)
		w.wantReach("pkg.example", false)
	}, withRules())
}

func TestGRANT11WithoutButtonsAHostIsAllowedByACommandOrInTheConsole(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.Public = true
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo {fetch a.example}{fetch b.example}{say one}"})
		id := w.idIn(w.inGitHub(issue))
		w.github.Say(gh.Ana, issue, "@echo !approve "+id)
		w.pass(4 * time.Second)
		w.wantReach("a.example", false)
		w.github.Say(gh.Ana, issue, "@echo !allow "+id)
		w.pass(4 * time.Second)
		w.wantReach("a.example", true)

		otto := w.visitor("otto", account.Operator)
		offer, err := w.node.Ops.Approval(w.Context(), otto.by, id)
		w.must(err)
		tab := otto.get("/threads/" + string(offer.Conversation) + "/allowed")
		w.wantText(tab, "sending anything to a.example", "The sandbox refused b.example")
		form := regexp.MustCompile(`action="([^"]+/allowed)".*? name="approval" value="(\w+)"`).FindStringSubmatch(tab)
		w.same(otto.do(form[1], "approval", form[2]), form[1])
		w.wantReach("b.example", true)
	}, onGitHub, operator("github:1"))
}

func TestGRANT12APrivateAddressIsNeitherOfferedNorOpened(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{fetch 10.0.0.7}{fetch db.internal}{say one}")
		w.wantText(w.last(root).String(), "refused 10.0.0.7", "refused db.internal")
		w.wantAbsent(w.everShown(root), allowButton)

		w.reply(ana, root, "{fetch "+privateHost+"}{say two}")
		w.click(ben, w.card(root), allowButton)
		w.wantReach(privateHost, false)
		w.reply(ana, root, "{fetch "+privateHost+"}{say three}")
		w.wantText(w.last(root).String(), "Parley found no public address for it")
	}, withRules())
}

func TestGRANT12AnAllowedHostIsNoWayOutOfAHeldTurn(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		root := w.ask("{fetch pkg.example}{say one}")
		w.click(ben, w.card(root), allowButton)
		w.reply(ana, root, "{wait 5s}{use bank_balance}{fetch secret.example}{wait 1m}")
		w.wantReach("pkg.example", true)
		w.pass(10 * time.Second)
		w.wantReach("pkg.example", false)
		w.pass(time.Minute)

		w.settings.HoldAlways = true
		w.reload()
		w.reply(ana, root, "!restart")
		w.reply(ana, root, "{wait 1m}")
		w.wantReach("pkg.example", false)
		w.wantAbsent(strings.Join(screen(w.echo, root), "|"), "secret.example")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}
