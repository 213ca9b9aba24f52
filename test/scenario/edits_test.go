package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/terminal"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/test/connectortest"
	tt "parley/test/teamstest"
)

func TestASK4EveryViewOfAnEditedApprovalShowsWhatRan(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		otto := w.visitor("otto", account.Admin)
		m := w.ask(pay)
		asked := w.waiting()
		page := "/approvals/" + asked.ID
		otto.do(page, "action", "edit", "fields", "", "field", "to", "f.to", "lee@example.com",
			"field", "amount", "f.amount", "7.25", "field", "memo", "field", "currency", "f.currency", "EUR")
		w.pass(3 * time.Second)
		w.wantPaid(&bank, `{"amount":7.25,"currency":"EUR","meta":{"k":1},"to":"lee@example.com"}`)

		full, err := w.node.Ops.Approval(w.Context(), ops.Local, asked.ID)
		w.must(err)
		transcript, err := w.node.Ops.Transcript(w.Context(), ops.Local, asked.Conversation, 0, 10)
		w.must(err)
		_, onThreadPage, _ := strings.Cut(otto.get("/threads/"+string(asked.Conversation)), "Approved by otto")
		onThreadPage, _, _ = strings.Cut(onThreadPage, "</details>")
		_, onPage, _ := strings.Cut(otto.get(page), `class="facts"`)
		for _, view := range []string{
			onPage, onThreadPage, w.card(m).Plain(),
			strings.Join(terminal.Asked(full.Asked), "\n"),
			strings.Join(terminal.Decided(*full.Outcome), "\n"),
			fmt.Sprint(transcript.Turns[0].Approvals[0].Arguments),
		} {
			w.wantText(view, "lee@example.com", "7.25", "EUR", "(empty)")
			w.wantAbsent(view, "kim@example.com", "rent")
		}
		w.wantText(onPage, "to (recipient, changed)", "meta")
		w.wantText(otto.get("/audit"), "with changes to amount, currency, memo, to", `href="`+page+`"`)
	}, withBank(&bank, ""))
}

func TestASK1AFormLeftAsItOpenedAnswersWithItsDefaultsEverywhere(t *testing.T) {
	const question = `{use ask question=Go? fields=("type":"object","properties":(` +
		`"notify":("type":"boolean","default":true),"force":("type":"boolean"),"n":("type":"integer","default":3)))}`
	const answer = `{"force":false,"n":3,"notify":true}`
	scenario(t, func(w *world) {
		m := w.ask(question)
		w.click(ana, w.card(m), "Answer")
		w.echo.Submit(ana, w.Form(ana), nil)
		w.pass(3 * time.Second)
		w.wantText(w.said(m), answer)

		m = w.ask(question)
		w.click(ana, w.card(m), "Answer")
		w.echo.Submit(ana, w.Form(ana), map[string]string{"notify": ""})
		w.pass(3 * time.Second)
		w.wantText(w.said(m), `"notify":false`)

		// The command line and the API send no value that was not given.
		m = w.ask(question)
		_, err := w.node.Ops.Decide(w.Context(), ops.Local, w.waiting().ID, chat.Decision{Action: chat.Answer})
		w.must(err)
		w.pass(3 * time.Second)
		w.wantText(w.said(m), answer)

		otto := w.visitor("otto", account.Operator)
		m = w.ask(question)
		page := "/approvals/" + w.waiting().ID
		w.wantText(otto.get(page), `name="f.notify" value="true" checked`, `name="f.n" value="3"`)
		otto.do(page, "action", "answer", "fields", "",
			"field", "notify", "f.notify", "true", "field", "force", "field", "n", "f.n", "3")
		w.pass(3 * time.Second)
		w.wantText(w.said(m), answer)

		thread := w.askInTeams("standard", question)
		w.pass(4 * time.Second)
		posts := w.teams.In(thread)
		card := posts[slices.IndexFunc(posts, func(p tt.Post) bool { return p.Card.Get("actions").Exists() })]
		id := w.waiting().ID
		w.teams.Press(tt.Ana, card, "Answer")
		full, err := w.node.Ops.Approval(w.Context(), ops.Local, id)
		w.must(err)
		w.same(full.Outcome.Text, answer)
	}, onTeams)
}
