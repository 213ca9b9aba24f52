package scenario

import (
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/people/usage"
)

// priced makes each call cost ten cents.
func priced(w *world) { w.prices = usage.Prices{"claude-opus-5-6": {Input: 1000}} }

func TestSHOW8SHOW9TheFooterIsThisTurnsAlone(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say none}")
		want := func(text, footer string) {
			w.Helper()
			w.reply(ana, root, text)
			if w.last(root).Footer() != footer {
				w.Errorf("%s: got %q, want %q", text, w.last(root).Footer(), footer)
			}
		}
		want("{say no call was seen}", "⟳ 1")
		want("{call}{call}{call}{say hi}", "opus-5-6 · 423 tok · ctx 14% · ⟳ 3 · $0.30")
		want("{call allow}{say hi}", "opus-5-6 · 141 tok · ctx 14% · ⟳ 1 · 5h 25% ⏳2h00m")
		want("{call}{say hi}{tool 1h}", "")
		want("!stop", "opus-5-6 · 141 tok · ctx 14% · ⟳ 1 · $0.10")
		w.command(root, "!model unpriced")
		want("{call}{say hi}", "unpriced · 141 tok · ctx 14% · ⟳ 1")
	}, priced)
}

func TestTURN11TheStepLimit(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{call}{say a}{call}{call}{say b}")
		w.reply(ana, root, "continue {call}{call}{say c}")
		w.want(root, `a|This turn reached its limit of 2 model calls. Reply "continue" to keep it going.`, "c")
		w.wantPrompt(`ending="step_limit"`)
		if len(w.model.Requests()) != 4 {
			w.Errorf("the model had %d calls", len(w.model.Requests()))
		}
	}, func(w *world) { w.settings.MaxSteps = 2 })
}

func TestLIFE5BudgetsWarnStopAndCarryOn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{call}{call}{call}{call}{say a}")
		w.reply(ana, root, "{call}{call}{say b}")
		w.want(root, "a|Over 80% of a budget is spent (Your turns today: $0.40 of $0.50).",
			"The budget is spent (Your turns today: $0.50 of $0.50). The owner can raise budget.person_day; a message then "+
				"carries on.")
		w.reply(ben, root, "{call}{say c}")
		w.stop()
		w.pass(24 * time.Hour)
		w.start()
		w.reply(ana, root, "{call}{call}{say d}")
		w.wantText(w.last(root).Plain(), "This conversation: $0.70 of $0.70", "!budget")
		if len(w.model.Requests()) != 7 {
			w.Errorf("the model had %d calls", len(w.model.Requests()))
		}

		w.wantText(w.command(root, "!budget 5"), "Only an operator")
		w.users = []account.Account{{Name: "ana", Role: account.Operator, Identities: []chat.Identity{"slack:" + ana}}}
		w.reload()
		w.wantText(w.command(root, "!budget lots"), "Give an amount")
		w.wantText(w.command(root, "!budget $0.90"), "budget is $0.90 here")
		w.wantText(w.command(root, "{call}{call}{call}"), "Over 80%",
			"The budget is spent (This conversation: $0.90 of $0.90)")
		w.wantText(w.command(root, "!budget default"), "back to $0.70")
		w.settings.Budget.Session = 0
		w.reload()
		w.reply(ana, root, "{call}{say e}")
		if w.last(root).Body() != "e" || w.agent.starts != 2 {
			w.Errorf("LIFE-4: a warm conversation did not get the new budget at once: %q", w.last(root))
		}
	}, priced, func(w *world) { w.settings.Budget = usage.Caps{Session: 700_000, PersonDay: 500_000} })
}

func TestLIFE5EachThreadIsWarnedOfTheDaysBudgetOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.want(w.ask(strings.Repeat("{call}", 12)+"{say a}"),
			"a|Over 80% of a budget is spent (This agent today: $1.20 of $1.50).")
		second := w.ask("{call}{say b}")
		w.reply(ana, second, "{call}{say c}")
		w.want(second, "b|Over 80% of a budget is spent (This agent today: $1.30 of $1.50).", "c")
	}, priced, func(w *world) { w.settings.Budget = usage.Caps{Day: 1_500_000} })
}
