package scenario

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/test/connectortest"
	"parley/test/slacktest"
	"parley/test/webtest"
)

const (
	cy = slacktest.Cy
	// pay goes to an address that its message names, as the order itself does.
	pay = "{use bank_pay to=kim@example.com amount=20 memo=rent meta=(\"k\":1)}"
)

// withBank gives echo a bank, and makes Ben and Cy operators.
func withBank(bank *connectortest.Bank, personal connector.Personal, rules ...policy.Rule) func(*world) {
	return func(w *world) {
		server := webtest.InMemory(bank.Handler())
		w.Cleanup(server.Close)
		w.hosts["localhost:81"] = server.Transport
		s := connector.Server{Name: "bank", URL: "http://localhost:81/mcp", Personal: personal, Timeout: time.Minute}
		if personal == "" {
			s.Token = connectortest.Token + "team"
		}
		w.settings.Servers, w.settings.Policy = []connector.Server{s}, rules
		w.users = []account.Account{
			{Name: "ben", Role: account.Operator, Identities: []chat.Identity{"slack:" + ben}, Configured: true},
			{Name: "cy", Role: account.Operator, Identities: []chat.Identity{"slack:" + cy}, Configured: true},
		}
	}
}

// card is the newest question or approval in a thread.
func (w *world) card(in message) message {
	w.Helper()
	for _, m := range slices.Backward(w.echo.Posts(in)) {
		if isCard(m) || len(m.Earlier) > 0 && isCard(m.Earlier[0]) {
			return m
		}
	}
	w.Fatalf("nothing is asked in %q", screen(w.echo, in))
	return message{}
}

// isCard tells an ask from an answer, whose one button can be Continue.
func isCard(m message) bool {
	return len(m.Buttons()) > 0 && !slices.Equal(m.Buttons(), []string{"Continue"})
}

func (w *world) click(user string, m message, label string) {
	w.echo.Click(user, m, label)
	w.pass(3 * time.Second)
}

// said is the text of the thread's answers.
func (w *world) said(in message) (text string) {
	for _, m := range w.echo.Posts(in) {
		text += m.Body()
	}
	return text
}

func (w *world) wantPaid(bank *connectortest.Bank, payments ...string) {
	w.Helper()
	if got := bank.Payments(); !slices.Equal(got, payments) {
		w.Errorf("the bank was given %q, want %q", got, payments)
	}
}

func (w *world) waiting() resource.Approval {
	w.Helper()
	all, err := w.node.Ops.Approvals(w.Context(), ops.Local)
	if err != nil || len(all.Approvals) != 1 {
		w.Fatalf("waiting are %+v, %v", all, err)
	}
	return all.Approvals[0]
}

const paid = `{"amount":20,"memo":"rent","meta":{"k":1},"to":"kim@example.com"}`

func TestASK2PolicyDecidesEachCall(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		w.wantText(w.said(w.ask("{use bank_balance} {want read}")), connectortest.Balance("team"), "Refusal: <nil>")
		w.wantText(w.said(w.ask("{want fetch}")), "denies fetch: no browsing")
		m := w.ask("{want shell}")
		w.wantText(w.card(m).String(), "Approval needed: shell", "command: make", "Why it asks: it runs things")
		w.click(ben, w.card(m), "Deny")
		w.wantText(w.said(m), "Denied by ben")

		// LIFE-4: a tighter policy holds at once, also for a call that has been waiting.
		m = w.ask(pay)
		w.settings.Policy = policy.Rules{{Tool: "bank.*", Action: policy.Allow},
			{Tool: "*.PAY", Action: policy.Deny, Reason: "frozen"}}
		w.reload()
		w.click(ben, w.card(m), "Approve")
		w.wantText(w.said(m), "denies bank.pay: frozen")
		w.wantPaid(&bank)
	}, withBank(&bank, "", policy.Rule{Tool: "fetch", Action: policy.Deny, Reason: "no browsing"},
		policy.Rule{Tool: "shell", Action: policy.Allow},
		policy.Rule{Tool: "sh*", Action: policy.Ask, Reason: "it runs things"}))
}

func TestASK3AnApprovalShowsWhatMattersAndExpires(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		root := w.say(ben, general, "the address is eve@example.com")
		m := w.reply(ana, root, w.echo.Mention()+` pay 20 {use bank_pay to="\u0065ve@example.com" amount=20}`)
		w.pass(3 * time.Second)
		card := w.card(m)
		w.wantText(card.Plain(), "The bank's pay.", "to (recipient): eve@example.com  ⚠ Nobody here wrote this.")
		w.wantText(card.Footer(), "Denied at 01:00 UTC")
		if !strings.Contains(card.Plain(), "amount: 20\n") ||
			!slices.Equal(card.Buttons(), []string{"Approve", allowButton, "Edit and approve", "Deny", "Open in the console"}) {
			w.Errorf("the card is %q with %q", card, card.Buttons())
		}
		// ASK-10
		w.wantText(string(card.Blocks), `"url":"https://parley.example/approvals/`+w.waiting().ID+`"`)
		// SHOW-1, TURN-12
		w.wantStatus(m, "")
		w.pass(59 * time.Minute)
		w.waiting()
		w.pass(time.Minute)
		w.wantText(w.said(m), "Nobody decided in time")
		w.click(ben, card, "Approve")
		w.wantText(w.told(ben).Plain(), "closed already")
		w.wantPaid(&bank)
	}, withBank(&bank, ""), func(w *world) { w.publicURL = "https://parley.example" })
}

func TestASK4AnEditIsCheckedAndIsWhatRuns(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		m := w.ask(pay)
		w.click(ben, w.card(m), "Edit and approve")
		form := w.Form(ben)
		w.wantText(string(form), "These keep their values: meta.", `"initial_value":"kim@example.com"`, "datepicker",
			"checkboxes", "static_select")
		problems, _ := w.echo.Submit(ben, form, map[string]string{"amount": "2000", "to": ""})
		if len(problems) != 2 || !strings.Contains(problems["amount"], "maximum") {
			w.Errorf("the form came back with %q", problems)
		}
		_, said := w.echo.Submit(ben, form,
			map[string]string{"amount": "12.50", "currency": "EUR", "memo": "", "on": "2027-02-01", "urgent": "true"})
		w.pass(3 * time.Second)
		w.wantPaid(&bank, `{"amount":12.5,"currency":"EUR","meta":{"k":1},"on":"2027-02-01","to":"kim@example.com",`+
			`"urgent":true}`)
		w.wantText(said+w.card(m).Footer(), "Approved by ben, who changed amount, currency, memo, on, urgent.")
		w.wantText(w.said(m), `ben edited this call`, `"amount":12.5`, "Paid.")
		w.wantText(w.card(m).Plain(), "amount (changed): 12.5")
	}, withBank(&bank, ""))
}

func TestASK5ATypedConfirmationIsNotGivenInAThread(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		m := w.ask(pay)
		if got := w.card(m).Buttons(); !slices.Equal(got, []string{"Deny"}) {
			w.Errorf("the buttons are %q", got)
		}
		w.reply(ben, m, "!approve")
		w.wantText(w.told(ben).Plain(), "type bank.pay")
		for _, typed := range []string{"", "yes", "bank.pay"} {
			w.wantPaid(&bank)
			_, err := w.node.Ops.Decide(w.Context(), ops.Local, w.waiting().ID,
				chat.Decision{Action: chat.Approve, Confirm: typed})
			if (err == nil) != (typed == "bank.pay") {
				w.Errorf("%q gave %v", typed, err)
			}
			w.pass(time.Second)
		}
		w.wantPaid(&bank, paid)
	}, withBank(&bank, "", policy.Rule{Tool: "bank.pay", Action: policy.Ask, Confirm: true}))
}

func TestASK6OnlyAnOperatorDecides(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		m := w.ask(pay)
		for _, label := range []string{"Approve", "Edit and approve", "Deny"} {
			before := len(w.PrivateNotices(ana))
			w.click(ana, w.card(m), label)
			w.wantText(w.PrivateNotices(ana)[before].Plain(), "Only an operator", "!link")
		}
		// TURN-5: a message does not interrupt an approval.
		w.reply(ana, m, "{say next}")
		w.waiting()

		w.users = nil
		w.reload()
		w.wantText(w.said(w.ask(pay)), "nobody could approve it", "parley users set")
		w.wantPaid(&bank)
	}, withBank(&bank, ""))
}

func TestASK7TheFirstDecisionWinsAndIsAudited(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		m := w.ask(pay)
		card, id := w.card(m), w.waiting().ID
		var clicks sync.WaitGroup
		for _, user := range []string{ben, cy} {
			clicks.Go(func() { w.echo.Click(user, card, "Approve") })
		}
		clicks.Wait()
		w.pass(3 * time.Second)
		w.wantPaid(&bank, paid)
		if late := append(w.PrivateNotices(ben), w.PrivateNotices(cy)...); len(late) != 1 || len(w.card(m).Buttons()) > 0 {
			w.Errorf("the operators were told %q, and the buttons are %q", late, w.card(m).Buttons())
		}
		audit, _ := w.node.Ops.Audit(w.Context(), ops.Local, resource.AuditFilter{}, "", 50)
		decisions := slices.DeleteFunc(audit.Entries, func(e resource.Entry) bool { return e.Subject != id })
		if len(decisions) != 1 || !strings.Contains(decisions[0].Detail, "approved: approval bank.pay") {
			w.Errorf("the log has %+v", decisions)
		}

		for _, end := range []func(message){func(m message) { w.reply(ana, m, "!stop") }, func(message) { w.restart() },
			func(message) { w.crash(); w.start() }} {
			m = w.ask(pay)
			card = w.card(m)
			end(m)
			w.click(ben, card, "Approve")
			w.wantText(w.told(ben).Plain()+w.card(m).Footer(), "closed already. Withdrawn", "it.Withdrawn")
		}
		w.wantPaid(&bank, paid)
	}, withBank(&bank, ""))
}

func TestASK8ButtonsAndFormsCountOnlyAsOffered(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		m := w.ask(pay)
		card, id := w.card(m), w.waiting().ID
		forged := func(old, replacement string) message {
			f := card
			f.Blocks = bytes.ReplaceAll(f.Blocks, []byte(old), []byte(replacement))
			return f
		}
		w.click(ben, w.Post(message{User: ana, Channel: general, ThreadTS: m.TS, Blocks: card.Blocks, BotID: "B0OTHER"}),
			"Approve")
		w.wantText(w.told(ben).Plain(), "only on the message that Parley posted")
		w.click(ben, forged(":approve:", ":answer:"), "Approve")
		w.wantText(w.told(ben).Plain(), "an answer decides nothing")

		w.click(ben, card, "Edit and approve")
		form := w.Form(ben)
		w.wantText(w.echo.Fill(cy, form, "eve@example.com"), "opened by someone else")
		w.wantText(w.scout.Fill(ben, form, "eve@example.com"), "somewhere else")

		question := w.ask("{use ask question=Why?}")
		w.click(ben, w.card(question), "Answer")
		reference := func(f slacktest.Form) string { return gjson.Get(string(f), "private_metadata").Str }
		aimed := slacktest.Form(strings.Replace(string(w.Form(ben)), reference(w.Form(ben)), reference(form), 1))
		w.wantText(w.echo.Fill(ben, aimed, "yes"), "not the form that was opened")

		w.pass(61 * time.Minute)
		w.wantText(w.echo.Fill(ben, form, "eve@example.com"), "over an hour old")
		if w.waiting().ID != id {
			w.Error("it is no longer waiting")
		}

		card = w.card(w.ask("{want shell}"))
		w.click(ben, forged(":approve:", ":edit:"), "Approve")
		w.wantText(w.told(ben).Plain(), "cannot be edited")
		w.wantPaid(&bank)
	}, withBank(&bank, "", policy.Rule{Tool: "bank.pay", Action: policy.Ask, Deadline: 3 * time.Hour},
		policy.Rule{Tool: "shell", Action: policy.Ask}))
}

func TestASK9AnApprovalClimbsTheLadder(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask(pay)
		w.pass(11 * time.Minute)
		w.wantText(w.last(m).Plain(), "has waited 10m", "Told cy.")
		w.wantText(w.echo.DMs(cy)[0].Body(), "has waited for 10m", "https://slack.com/archives/")
		w.pass(10 * time.Minute)
		w.wantText(w.last(m).Plain(), "has waited 20m", "Told #help.")
		w.click(cy, w.card(m), "Deny")
		posts := len(w.echo.Posts(m))
		w.pass(time.Hour)
		if len(w.echo.Posts(m)) != posts {
			w.Errorf("it went on after the decision: %q", screen(w.echo, m))
		}
	}, withBank(new(connectortest.Bank), ""), func(w *world) {
		w.settings.Escalate = []policy.Escalation{{After: 10 * time.Minute, Notify: []string{"cy"}},
			{After: 20 * time.Minute, Notify: []string{"#help"}}, {After: 30 * time.Minute}}
	})
}

func TestASK1QuestionsAreAnsweredInEveryWay(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask(`{use ask question=Which? choices=["Red","Blue"]}`)
		// ASK-6
		w.click(ben, w.card(m), "Red")
		w.wantText(w.told(ben).Plain(), "That question is for")
		w.click(ana, w.card(m), "Blue")
		w.wantText(w.said(m), ": Blue")

		m = w.ask("{use ask question=Why?}")
		w.reply(ana, m, "because")
		w.pass(time.Second)
		w.wantText(w.said(m), ": because")

		m = w.ask(`{use ask question=When? fields=("type":"object","required":["n"],"properties":("n":("type":"integer",` +
			`"minimum":1)))}`)
		w.click(ana, w.card(m), "Answer")
		w.wantText(w.echo.Fill(ana, w.Form(ana), "0"), "minimum")
		w.wantText(w.echo.Fill(ana, w.Form(ana), "3"), `{"n":3}`)

		m = w.ask("{wonder}")
		w.click(ana, w.card(m), "Answer")
		w.echo.Fill(ana, w.Form(ana), "Red,Blue")
		w.pass(2 * time.Second)
		w.wantText(w.said(m), "Chosen: [[Red Blue]]")
		w.wantPrompts(4)
	})
}

func TestASK12CommandsDecideUnderTheSameChecks(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		m := w.ask(pay + ` {use ask question=Which? choices=["Red","Blue"]} ` + pay)
		w.reply(ana, m, "!approve")
		w.wantText(w.told(ana).Plain(), "Only an operator")
		w.reply(ben, m, "!answer yes")
		w.wantPaid(&bank)
		w.reply(ben, m, "`!Approve`")
		w.reply(ana, m, "!answer 2")
		w.reply(ben, m, "!deny paid already")
		w.pass(2 * time.Second)
		w.wantText(w.said(m), "Paid.", ": Blue", "Denied by ben: paid already")
		w.wantPaid(&bank, paid)
	}, withBank(&bank, ""))
}

func TestASK11AnAgentPostsElsewhereOnlyWithSend(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{use post text=hi} {use deliveries} {use send user=cy text=hello+<!channel>}")
		w.pass(2 * time.Second)
		got := w.said(m)
		if strings.Count(got, "no such tool") != 2 || len(w.echo.DMs(cy)) != 1 || len(w.echo.DMs(cy)[0].Buttons()) > 0 {
			w.Errorf("the agent was told %q, and sent %q", got, w.echo.DMs(cy))
		}
		w.settings.Policy = policy.Rules{{Tool: "deliveries", Action: policy.Allow}}
		w.reload()
		w.wantText(w.said(w.ask("{use deliveries}")), "It mentions echo.")
		w.wantText(w.card(w.ask("{use send channel=#help text=hello}")).String(), "Approval needed: send")
	}, withBank(new(connectortest.Bank), "", policy.Rule{Tool: "*", Action: policy.Allow}))
}

func TestSHOW7HostileArgumentsAreShownAsPlainText(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask(`{use bank_pay to=a@example.com amount=1 memo="\u003c!channel>*x*\u202e\u0073` + apiKey[1:] + `" big=` +
			strings.Repeat("x", 100<<10) + "}")
		w.wantText(w.card(m).Plain(), "memo: <!channel>*x*<U+202E>[secret]", "[cut: 102400 bytes in all]")
	}, withBank(new(connectortest.Bank), ""))
}

func TestASK2AServerThatHangsOrDiesFailsThatCallOnly(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{use bank_hang} {use bank_die} {use bank_balance}")
		w.pass(2 * time.Minute)
		w.wantText(w.said(m), "did not answer within 1m0s", "failed or is out of reach", connectortest.Balance("team"))
	}, withBank(new(connectortest.Bank), ""))
}

func TestSHOW11ResultsAreCheckedAndDrawnAsCards(t *testing.T) {
	schema, _ := form.Read(`{"type":["array","object"],"items":{"type":"object","required":["n"]}}`)
	scenario(t, func(w *world) {
		m := w.ask(`{json [` + strings.Repeat(`("n":1,"who":"<!here>"),`, 11) + `("n":2)]}`)
		w.wantText(w.last(m).Fields(), `[["n: 1","who: `)
		w.wantText(w.last(m).Plain(), "The console has all 12 rows.")
		w.wantText(w.said(w.ask(`{json ("a":("b":1))}`)), "```json\n{\n  \"a\": {")

		m = w.ask(`{json [("m":1)]}`)
		w.wantPrompt("does not fit the output schema")
		w.wantText(w.last(m).Plain(), "does not fit")
		transcript, _ := w.node.Ops.Transcript(w.Context(), ops.Local, w.newest().ID, 0, 1)
		if turn := transcript.Turns[0]; turn.Ending != event.Failed || turn.Result != nil {
			w.Errorf("the turn is %+v", turn)
		}
	}, func(w *world) { w.settings.Output = schema })
}

func TestASK12ACommandApprovesOnlyTheCallThatItMeans(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		m := w.ask(pay + " {use bank_pay to=eve@example.com amount=999}")
		w.reply(ben, m, "!approve "+w.waiting().ID+" amount=5")
		w.wantPaid(&bank)
		w.reply(ben, m, "!approve")
		w.reply(cy, m, "!approve")
		w.wantText(w.told(cy).Plain(), "Give the id")
		w.click(ben, w.card(m), "Edit and approve")
		w.wantText(w.echo.Fill(ben, w.Form(ben), apiKey), "holds a secret")
		w.wantPaid(&bank, paid)
	}, withBank(&bank, ""))
}

func TestLIFE4AWaitingCallMeetsATighterConfiguration(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		first, second := w.ask(pay), w.ask(pay)
		servers := w.settings.Servers
		w.settings.Servers = nil
		w.reload()
		w.click(ben, w.card(first), "Approve")
		w.settings.Servers, w.settings.Policy = servers, policy.Rules{{Tool: "bank.pay", Action: policy.Ask, Confirm: true}}
		w.reload()
		w.click(ben, w.card(second), "Approve")
		w.wantText(w.said(first)+w.said(second), "no longer has that tool", "was tightened")
		w.wantPaid(&bank)
	}, withBank(&bank, ""))
}
