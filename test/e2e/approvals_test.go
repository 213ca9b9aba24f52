package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/connectortest"
	"parley/test/slacktest"
	"parley/test/webtest"
)

const (
	pay       = `{{tool bank_pay {"to":"kim@example.com","amount":20} }}`
	operators = "users: {ben: {role: operator, slack: " + ben + "}, cy: {role: operator, slack: " + slacktest.Cy + "}}\n"
)

// withBank runs a test on both runtimes, each with a bank of its own. server has more of its settings.
func withBank(t *testing.T, server, top string, test func(*rig, *connectortest.Bank)) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			bank, bankURL := serveBank(t)
			test(newRig(t, runtime, setUp{top: fmt.Sprintf("%s%s\nmcp: {bank: {url: %q, %s}}", operators, top, bankURL, server),
				agent: "mcp: [bank]"}), bank)
		})
	}
}

const shared = "token: " + connectortest.Token + "team"

// card waits for the message in a thread that has buttons.
func (r *rig) card(in message) (card message) {
	r.Helper()
	r.until("something is asked", func() bool {
		posts := r.app.Posts(in)
		i := slices.IndexFunc(posts, func(m message) bool { return len(m.Buttons()) > 0 })
		if i >= 0 {
			card = posts[i]
		}
		return i >= 0
	})
	return card
}

// refused presses a button, and checks the private reason.
func (r *rig) refused(user string, m message, label, reason string) {
	r.Helper()
	before := len(r.slack.PrivateNotices(user))
	r.app.Click(user, m, label)
	r.until("they are told why", func() bool { return len(r.slack.PrivateNotices(user)) > before })
	r.wantText(r.slack.PrivateNotices(user)[before].Plain(), reason)
}

func (r *rig) open(user string, m message, label string) slacktest.Form {
	r.Helper()
	r.app.Click(user, m, label)
	r.until("the form opens", func() bool { return r.slack.Form(user) != "" })
	return r.slack.Form(user)
}

// decided waits for the answer and for the buttons to go, and returns all that the thread shows.
func (r *rig) decided(m message) string {
	r.Helper()
	shown := strings.Join(r.settled(m), "\n")
	r.until("the buttons are gone", func() bool {
		return !slices.ContainsFunc(r.app.Posts(m), func(m message) bool { return len(m.Buttons()) > 0 })
	})
	return shown
}

func TestASK4ASK7ApproveDenyAndEdit(t *testing.T) {
	withBank(t, shared, "", func(r *rig, bank *connectortest.Bank) {
		r.slack.Unlimited()
		m := r.ask(pay)
		card := r.card(m)
		r.refused(ana, card, "Approve", "Only an operator")
		r.refused(ben, r.slack.Post(message{BotID: "B0OTHER", Channel: m.Channel, Blocks: card.Blocks}), "Approve",
			"only on the message")
		var clicks sync.WaitGroup
		for _, user := range []string{ben, slacktest.Cy} {
			clicks.Go(func() { r.app.Click(user, card, "Approve") })
		}
		clicks.Wait()
		r.wantText(r.decided(m), "Paid.")

		next := r.reply(ana, m, pay)
		form := r.open(ben, r.card(m), "Edit and approve")
		r.wantText(r.app.Fill(slacktest.Cy, form, "eve@example.com"), "someone else")
		if problems, _ := r.app.Submit(ben, form, map[string]string{"amount": "2000"}); problems["amount"] == "" {
			r.Errorf("the form came back with %q", problems)
		}
		r.app.Submit(ben, form, map[string]string{"amount": "5"})
		r.wantText(r.decided(next), "ben edited this call", `{"amount":5}`)

		next = r.reply(ana, m, pay)
		r.card(m)
		id := gjson.Get(r.parley("approvals", "--json"), "approvals.0.id").Str
		r.wantText(r.parley("approvals", "show", id), "bank.pay", "kim@example.com")
		r.wantText(r.parley("approvals", "deny", id, "not", "today"), "not today")
		r.wantText(r.decided(next), "the call was not made")
		r.wantText(r.parley("audit"), id, "denied")

		next = r.reply(ana, m, pay)
		card = r.card(m)
		r.reply(ana, m, "!stop")
		r.decided(next)
		r.refused(ben, card, "Approve", "Withdrawn")
		got, want := bank.Payments(), []string{`{"amount":20,"to":"kim@example.com"}`, `{"amount":5,"to":"kim@example.com"}`}
		if !slices.Equal(got, want) {
			r.Errorf("the bank was given %q", got)
		}
	})
}

func TestASK1ASK2TheRuntimesOwnRequestsReachPeople(t *testing.T) {
	onBothRuntimes(t, setUp{top: operators + "policy: [{tool: shell, action: ask}]"}, func(r *rig) {
		m := r.ask("{{question Which?}}")
		r.app.Click(ana, r.card(m), "Blue")
		r.wantText(r.decided(m), "Output:", "Blue")
		next := r.reply(ana, m, "{{run touch made; echo $((6*7)) }}")
		r.wantText(r.card(m).String(), "Approval needed: shell", "touch made")
		r.app.Click(ben, r.card(m), "Approve")
		r.wantText(r.decided(next), "Output: 42")
	})
}

// Both runtimes give up on a call within 5 minutes, unless they are set up not to.
func TestASK3AnApprovalOutlastsTheRuntimesPatience(t *testing.T) {
	if os.Getenv("PARLEY_SLOW") == "" {
		t.Skip("it takes 6 minutes; run `make slow`")
	}
	withBank(t, shared, "", func(r *rig, bank *connectortest.Bank) {
		m := r.ask(pay)
		card := r.card(m)
		time.Sleep(6 * time.Minute)
		r.app.Click(ben, card, "Approve")
		r.wantText(r.decided(m), "Paid.")
		if len(bank.Payments()) != 1 {
			r.Errorf("the bank was given %q", bank.Payments())
		}
	})
}

func TestASK13AHeldTurnLeavesNoTrace(t *testing.T) {
	withBank(t, "personal: token", "", func(r *rig, _ *connectortest.Bank) {
		m := r.ask("{{run echo one > kept}}")
		r.settled(m)
		r.reply(ana, m, "!connect bank")
		r.until("the offer comes", func() bool { return len(r.slack.PrivateNotices(ana)) > 0 })
		r.wantText(r.app.Fill(ana, r.open(ana, r.slack.PrivateNotices(ana)[0], "Add a token"), connectortest.Token+"ana"),
			"is connected")

		r.settled(r.reply(ana, m, "{{tool bank_balance}} {{run echo two > loot}}"))
		r.until("the answer comes privately", func() bool { return len(r.app.DMs(ana)) == 2 })
		r.wantText(r.app.DMs(ana)[0].Body(), connectortest.Balance("ana"))

		calls := len(r.model.Requests())
		shown := r.settled(r.reply(ben, m, "{{run ls; grep -rl 'is-471[1]' ~ .}}"))
		if last := shown[len(shown)-1]; last != "Output: kept" {
			r.Errorf("the next turn finds %q", last)
		}
		seen := fmt.Sprint(r.parley("transcript", r.newest(), "--json"), r.model.Requests()[calls:], r.server.Log())
		for _, post := range r.app.Posts(m) {
			seen += fmt.Sprint(post, post.Earlier)
		}
		if strings.Contains(seen, "is-4711") {
			r.Error("the result is in the thread, the API, the log or the next turn's prompt")
		}
	})
}

func TestASK2AProgramThatHangsOrDiesFailsThatCallOnly(t *testing.T) {
	program, _ := exec.LookPath("bank")
	top := fmt.Sprintf("mcp: {bank: {command: [%q], env: {BANK_TOKEN: %steam}, timeout: 5s}}", program,
		connectortest.Token)
	onBothRuntimes(t, setUp{top: top, agent: "mcp: [bank]"}, func(r *rig) {
		m := r.ask("{{tool bank_die}}")
		r.wantText(r.settled(m)[0], "failed or is out of reach")
		r.wantText(r.followUp(m, "{{tool bank_hang}}"), "did not answer within 5s")
		r.wantText(r.followUp(m, "{{tool bank_balance}}"), connectortest.Balance("team"))
	})
}

func serveBank(t *testing.T) (bank *connectortest.Bank, url string) {
	bank = &connectortest.Bank{}
	web := webtest.Serve(bank.Handler())
	t.Cleanup(web.Close)
	return bank, web.URL + "/mcp"
}
