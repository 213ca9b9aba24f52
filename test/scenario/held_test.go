package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/app/ops"
	"parley/internal/domain/policy"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/test/connectortest"
)

// connectBank has a person connect their own account at the bank, by token.
func (w *world) connectBank(user, name string) {
	w.say(user, w.echo.DM(user), "!connect bank")
	w.click(user, w.told(user), "Add a token")
	w.wantText(w.echo.Fill(user, w.Form(user), "not-the-banks"), "refused this key")
	w.wantText(w.echo.Fill(user, w.Form(user), connectortest.Token+name), "is connected")
}

// wantNoTrace looks in the thread with all its edits, and in the API.
func (w *world) wantNoTrace(in message, text string) {
	w.Helper()
	transcript, err := w.node.Ops.Transcript(w.Context(), ops.Local, w.newest().ID, 0, 50)
	seen := fmt.Sprintf("%+v", transcript)
	for _, m := range w.echo.Posts(in) {
		seen += fmt.Sprint(m, m.Earlier)
	}
	if err != nil || strings.Contains(seen, text) {
		w.Errorf("%q is in %s (%v)", text, seen, err)
	}
}

func TestASK13APersonalResultLeavesNoTrace(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		m := w.ask("{write before}")
		w.reply(ana, m, "{use bank_balance} {write loot} {wait 10s}")
		// It takes no steering.
		w.reply(ben, m, "{use bank_balance} {list}")
		w.pass(20 * time.Second)
		w.wantNoTrace(m, "is-4711")
		w.wantText(fmt.Sprint(screen(w.echo, m)), "so it went to", "no such tool", "Files: before.")
		w.wantPrompt("has not connected their own bank", "!is-4711")
		dms := w.echo.DMs(ana)
		w.wantText(dms[len(dms)-2].Body(), connectortest.Balance("ana"))

		w.click(ben, dms[len(dms)-1], "Share in the thread")
		w.wantNoTrace(m, "is-4711")
		w.click(ana, dms[len(dms)-1], "Share in the thread")
		w.wantText(w.last(m).Body(), "shared this answer", connectortest.Balance("ana"))
		w.wantNotStored(connectortest.Token)
	}, withBank(new(connectortest.Bank), connector.ByToken), func(w *world) { w.settings.OnMessage = route.Steer })
}

func TestASK13ACrashDoesNotBringAHeldTurnOut(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		m := w.ask("{write before}")
		w.reply(ana, m, "{use bank_balance} {write loot} {wait 1h}")
		w.crash()
		w.start()
		w.reply(ben, m, "{list}")
		w.wantText(w.last(m).Body(), "Files: before.")
		w.wantPrompt("!is-4711")
		w.wantNoTrace(m, "is-4711")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestASK13AHeldTurnAsksItsSpeakerPrivately(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{say Thinking.} {use ask question=Secret?} {use send user=cy text=hi}")
		w.pass(5 * time.Second)
		shown := screen(w.echo, m)
		if len(shown) != 1 || strings.Contains(shown[0], "Thinking") || strings.Contains(shown[0], "ask") {
			w.Errorf("the thread shows %q", shown)
		}
		w.click(ana, w.echo.DMs(ana)[0], "Answer")
		w.echo.Fill(ana, w.Form(ana), "no")
		w.pass(2 * time.Second)
		consent := w.echo.DMs(ana)[1]
		w.wantText(consent.String(), "This leaves your private turn: send")
		w.click(ben, consent, "Approve")
		w.click(ana, consent, "Deny")
		// It used no personal connection, so the answer lands in the thread.
		w.wantText(w.said(m), "Denied by")
		if len(w.echo.DMs(cy)) > 0 {
			w.Error("it was sent")
		}
	}, withBank(new(connectortest.Bank), "", policy.Rule{Tool: "send", Action: policy.Allow}), func(w *world) {
		w.settings.HoldAlways = true
	})
}

func TestCMD7APersonalConnectionSignsInAndIsRenewed(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		dm := w.say(ana, w.echo.DM(ana), "!connect bank")
		w.click(ana, w.told(ana), "Sign in")
		back := bank.Consent(gjson.Get(string(w.Form(ana)), `blocks.#(type=="actions").elements.0.url`).Str, "ana")
		w.wantText(back.String(), "https://parley.example/connected?")
		w.wantText(w.echo.Fill(ana, w.Form(ana), connector.Code(back.Query())), "bank is connected")

		for refreshes := range int32(3) {
			w.reply(ana, dm, "{use bank_balance}")
			w.wantText(w.last(dm).Body(), connectortest.Balance("ana"))
			if bank.Refreshes.Load() != refreshes {
				w.Errorf("AUTH-3: it was renewed %d times, want %d", bank.Refreshes.Load(), refreshes)
			}
			w.stop()
			w.pass(2 * time.Hour)
			w.start()
		}
		bank.Revoked.Store(true)
		w.reply(ana, dm, "{use bank_balance}")
		w.reply(ana, dm, "!connections")
		w.wantText(w.told(ana).Plain(), "bank (sign-in): broken")
		w.reply(ana, dm, "!disconnect bank")
		w.reply(ana, dm, "{use bank_balance}")
		w.wantText(w.last(dm).Body(), "no such tool")
		// AUTH-3, AUTH-4
		w.wantNotStored(connectortest.Token)
		w.wantNotStored("reply-token-")
	}, withBank(&bank, connector.ByOAuth))
}

func TestASK13NobodySteersAnotherPersonsConnection(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		m := w.ask("{wait 10s}")
		w.reply(ben, m, "{use bank_balance}")
		w.pass(20 * time.Second)
		w.wantText(w.said(m), "no such tool")
		if len(w.echo.DMs(ana)) > 0 {
			w.Errorf("Ana got %q", w.echo.DMs(ana))
		}
	}, withBank(new(connectortest.Bank), connector.ByToken), func(w *world) { w.settings.OnMessage = route.Steer })
}
