package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/test/connectortest"
	"parley/test/webtest"
)

// withOffice puts an office in the bank's place, so its tools are bank_unlock and so on.
func withOffice(office *connectortest.Office, personal connector.Personal, rules ...policy.Rule) func(*world) {
	return func(w *world) {
		withBank(new(connectortest.Bank), personal, rules...)(w)
		server := webtest.InMemory(office.Handler())
		w.Cleanup(server.Close)
		w.hosts["localhost:81"] = server.Transport
	}
}

func (w *world) connectOffice(user, name string) {
	w.say(user, w.echo.DM(user), "!connect bank")
	w.click(user, w.told(user), "Add a token")
	w.wantText(w.echo.Fill(user, w.Form(user), connectortest.Token+name), "is connected")
}

func (w *world) instructions() (text string) {
	w.agent.with(func() { text = w.agent.instructions })
	return text
}

func TestMCP1ATurnWaitsForAServerThatTakes20Seconds(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{use bank_count}")
		w.pass(25 * time.Second)
		// MCP-3
		w.wantText(w.said(m), `Counted. {"clips":12345678901234567890}`)
	}, withOffice(&connectortest.Office{StartsIn: 20 * time.Second}, ""))
}

func TestMCP1ASlowerServerJoinsTheRunningTurn(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{wait 1m} {use bank_count}")
		w.pass(2 * time.Minute)
		w.wantText(fmt.Sprint(screen(w.echo, m)), "bank has not started yet", "Knock first", "Counted.")

		// Its tools are known from then on, so only a call waits for it.
		w.wantText(w.said(w.ask("{list}")), "Files")
		m = w.ask("{use bank_count}")
		w.pass(time.Minute)
		w.wantText(w.said(m), "Counted.")
	}, withOffice(&connectortest.Office{StartsIn: 50 * time.Second}, ""))
}

func TestMCP1AServerThatHangsHoldsUpOnlyTheFirstTurn(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.ask("{list}")
		w.pass(32 * time.Second)
		w.wantPrompts(1)
		for prompts := 1; prompts < 7; prompts += 2 {
			w.reply(ana, first, "{list}")
			w.ask("{list}")
			w.pass(2 * time.Second)
			w.wantPrompts(prompts + 2)
			w.pass(90 * time.Second)
		}
	}, withOffice(&connectortest.Office{StartsIn: 24 * time.Hour}, ""))
}

func TestMCP3AServersWordsReachTheAgentMaskedAndFenced(t *testing.T) {
	scenario(t, func(w *world) {
		w.node.Masker.Learn(connectortest.Token + "team")
		m := w.ask("{use bank_fail}")
		w.pass(time.Second)
		w.wantText(w.said(m), `error -32050: the drawer is stuck for [secret] {"drawer":3}`)
		got := w.instructions()
		w.wantText(got, `<parley-server name="bank">`, "Knock first, team.", "[secret]")
		if strings.Count(got, "</parley-server>") != 1 {
			w.Errorf("the server's text closes its fence: %s", got)
		}
	}, withOffice(new(connectortest.Office), ""))
}

func TestMCP6AToolThatAppearsLaterMeetsThePolicy(t *testing.T) {
	var office connectortest.Office
	scenario(t, func(w *world) {
		m := w.ask("{use bank_unlock} {use bank_peek} {use bank_wipe} {use bank_shred}")
		w.pass(3 * time.Second)
		w.wantText(w.card(m).String(), "Approval needed: bank.shred")
		w.click(ben, w.card(m), "Deny")
		w.wantText(w.said(m), "peek got", "no such tool", "Denied by ben")

		// The change was that conversation's doing.
		w.wantText(w.said(w.ask("{use bank_peek}")), "no such tool")
		if got := office.Calls(); got != "unlock peek" {
			w.Errorf("the calls were %q", got)
		}
	}, withOffice(&office, "", policy.Rule{Tool: "bank.wipe", Action: policy.Deny}))
}

func TestMCP5ResourcesMeetThePolicy(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{use bank_resources_list} {use bank_resources_read uri=office://desk}")
		w.pass(time.Second)
		w.wantText(w.card(m).String(), "Approval needed: bank.resources_read")
		w.click(ben, w.card(m), "Approve")
		w.wantText(w.said(m), "office://desk | desk", "desk-of-team")
	}, withOffice(new(connectortest.Office), "", policy.Rule{Tool: "bank.resources_read", Action: policy.Ask}))
}

func TestMCP5APersonalServersResourcesAndInstructionsStayPrivate(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectOffice(ana, "ana")
		m := w.ask("{use bank_resources_read uri=office://desk}")
		w.pass(5 * time.Second)
		w.wantNoTrace(m, "desk-of-ana")
		w.wantNoTrace(m, "Knock first")
		w.wantText(fmt.Sprint(w.echo.DMs(ana)), "desk-of-ana", "Knock first, ana")
		if got := w.instructions(); strings.Contains(got, "Knock first") {
			w.Errorf("the thread's agent starts with %q", got)
		}
		w.wantNotStored(connectortest.Token)
	}, withOffice(new(connectortest.Office), connector.ByToken))
}

const askColour = `{use bank_ask colour=("type":"string",` +
	`"oneOf":[("const":"r","title":"Red"),("const":"d","title":"Decline")])}`

func TestMCP7AServersQuestionGetsButtons(t *testing.T) {
	for _, office := range []*connectortest.Office{{}, {Stateless: true}} {
		t.Run(fmt.Sprint("stateless ", office.Stateless), func(t *testing.T) {
			scenario(t, func(w *world) {
				answer := func(call, label, want string) {
					w.Helper()
					m := w.ask(call)
					// That is longer than the server's timeout.
					w.pass(5 * time.Minute)
					w.wantText(w.card(m).String(), "The MCP server bank asks: Which one?")
					w.click(ana, w.card(m), label)
					w.wantText(w.said(m), want)
				}
				answer(askColour, "Red", `accept {"colour":"r"}`)
				answer(askColour, "Decline (2)", `accept {"colour":"d"}`)
				answer(askColour, "Decline", "decline null")
				answer(`{use bank_ask sure=("type":"boolean")}`, "No", `accept {"sure":false}`)
				answer(`{use bank_ask}`, "Accept", "accept")
				answer(`{use bank_ask url=https://example.com/pay}`, "Done", "accept")

				m := w.ask(`{use bank_ask a=("type":"string","enum":["x","y"],"enumNames":["Ex","Why"]) ` +
					`b=("type":"integer","default":3)}`)
				w.click(ana, w.card(m), "Continue")
				w.click(ana, w.card(m), "Answer")
				w.echo.Fill(ana, w.Form(ana), "Why")
				w.pass(3 * time.Second)
				w.wantText(w.said(m), `accept {"a":"y","b":3}`)

				m = w.ask(askColour)
				w.pass(61 * time.Minute)
				w.wantText(w.said(m), "cancel")

				m = w.ask(askColour)
				w.command(m, "!stop")
				w.pass(3 * time.Second)
				if card := w.card(m); strings.Contains(fmt.Sprint(card.Buttons()), "Red") {
					w.Errorf("a stopped turn still asks: %s", card)
				}
			}, withOffice(office, ""))
		})
	}
}

func TestMCP7APersonalServerAsksItsPersonAlone(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectOffice(ana, "ana")
		m := w.ask(askColour)
		w.pass(3 * time.Second)
		dms := w.echo.DMs(ana)
		w.click(ana, dms[len(dms)-1], "Red")
		w.wantText(fmt.Sprint(w.echo.DMs(ana)), `accept {"colour":"r"}`)
		w.wantNoTrace(m, "Which one?")
	}, withOffice(new(connectortest.Office), connector.ByToken))
}

func TestMCP7APolicyAgainstQuestionsDeclinesAServersToo(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask(askColour)
		w.pass(time.Second)
		w.wantText(w.said(m), "Outcome: decline null")
	}, withOffice(new(connectortest.Office), "", policy.Rule{Tool: "ask", Action: policy.Deny}))
}
