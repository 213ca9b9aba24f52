package scenario

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"parley/internal/people/account"
)

func TestAUTH1TheSharedLoginPaysAlsoForSomeoneWhoHasTheirOwn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!connect")
		w.connect(ana)
		w.reply(ana, root, "{call}")
		w.same(fmt.Sprint(w.keysUsed()), "[shared]")
	})
}

func TestAUTH2TheConsoleShowsARefusedLoginAsBroken(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.visitor("vic", account.Viewer)
		root := w.ask("{call}")
		w.wantAbsent(vic.get("/logins"), "broken")
		w.model.Revoke(apiKey)
		w.wantText(w.answer(ana, root, "{call}"), "the anthropic login was refused")
		w.wantText(vic.get("/logins"), "broken")
	})
}

func TestCMD1CommandsWorkWithNoLogin(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!status")
		w.wantText(w.last(root).Plain(), "no login yet")
		w.wantText(w.command(root, "!model haiku"), "model is haiku")
		w.wantText(w.command(root, "!usage"), "$0.00")
		w.same(w.command(root, "!new"), afresh)
		w.wantPrompts(0)
	}, perPerson)
}

func TestLIFE3AResumeMintsAFreshTokenAndTheOldOneIsRefused(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{write a}")
		old := w.agent.session
		w.pass(10 * time.Second)
		w.reply(ana, root, "{wait 5s}")
		stale := &fakeSession{spec: old.spec, gateway: w.agent.session.gateway, events: old.events}
		if was, is := stale.call(""), w.agent.session.call(""); was == http.StatusOK || is != http.StatusOK {
			w.Errorf("the old token got %d, and the new one %d", was, is)
		}
		w.wantNotStored(old.spec.Token)
	}, briefly)
}

func TestLIFE4ALowerBudgetReachesARunningTurn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{call}{wait 2s}{call}")
		w.settings.Budget.Session = 1
		w.reload()
		w.wantText(w.last(root).Plain(), "The budget is spent")
	})
}

func TestLIFE5TheDaysBudgetStopsEveryThreadUntilMidnightUTC(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{call}{call}")
		root := w.say(ben, general, w.echo.Mention()+" {call}{say never}")
		w.wantText(w.last(root).Plain(), "This agent today: $0.20 of $0.20", "budget.day")
		w.same(fmt.Sprint(w.newest().Turn, " ", len(w.model.Requests())), "budget_hit 2")

		// The bubble's clock starts at midnight.
		w.stop()
		w.pass(24*time.Hour - time.Minute)
		w.start()
		w.wantText(w.answer(ben, root, "{call}{say never}"), "budget.day")
		w.pass(time.Minute)
		w.wantAnswer(ben, root, "{call}{say again}", "again")
	}, priced, func(w *world) { w.settings.Budget.Day = 200_000 })
}
