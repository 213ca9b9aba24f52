package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/people/account"
	"parley/test/scripted"
	"parley/test/slacktest"
)

const addKey, usePlan = "Add an API key", "Sign in with a plan"

func keyOf(user string) string { return scripted.Key + "-" + user }

// form presses a button of the newest thing that a person was told.
func (w *world) form(user, button string) slacktest.Form {
	w.echo.Click(user, w.told(user), button)
	w.pass(100 * time.Millisecond)
	return w.Form(user)
}

func (w *world) connect(user string) {
	w.Helper()
	w.wantText(w.echo.Fill(user, w.form(user, addKey), " "+keyOf(user)+"\n"), "is connected")
}

// keysUsed leaves out the calls that check a new key.
func (w *world) keysUsed() (users []string) {
	for _, r := range w.model.Requests() {
		if !strings.Contains(r.Body, `"Say OK."`) {
			users = append(users, strings.TrimPrefix(r.Key, scripted.Key+"-"))
		}
	}
	return users
}

func TestAUTH1AUTH2EachPersonPaysForTheirOwnTurns(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{call}")
		w.wantWhy(root, route.NoLogin)
		w.connect(ana)
		w.reply(ben, root, "!connect")
		w.connect(ben)
		w.wantPrompts(0)

		w.reply(ana, root, "{call}{tool 10s}{call}{say a}")
		w.reply(ben, root, "{call}{say b}")
		w.reply(slacktest.Cy, root, w.echo.Mention()+" {call}{say c}")
		w.pass(time.Minute)
		w.reply(ben, root, "{call}{say b}")
		w.want(root, "Worked for 10s · shell|a", waiting, "b", "b")
		w.wantText(w.told(slacktest.Cy).Plain(), "Connect yours for fake")
		if got := fmt.Sprint(w.keysUsed(), w.agent.starts); got != "[U0ANA U0ANA U0BEN U0BEN] 2" {
			w.Errorf("the keys and the number of starts are %s", got)
		}
		w.wantNotStored(keyOf(ana))
	}, perPerson, onMessage(route.Steer))
}

func TestAUTH2CMD7ALoginsLife(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!connect anthropic")
		offer, form := w.told(ana), w.form(ana, addKey)
		for key, problem := range map[string]string{"sk-not-a-known-key": "anthropic refused this key",
			"two words": "one word", "sk-ant-oat01-token": "a plan's token"} {
			w.wantText(w.echo.Fill(ana, form, key), problem)
		}
		w.wantText(w.echo.Fill(ben, form, keyOf(ben)), "for someone else")
		w.echo.Click(ben, offer, addKey)
		w.pass(time.Second)
		w.wantText(w.told(ben).Plain(), "for someone else")
		w.connect(ana)
		w.restart()
		private := func(text string) string {
			w.reply(ana, root, text)
			return w.told(ana).Plain()
		}
		w.wantText(private("!connections"), "fake (API key): working")

		w.model.Revoke(keyOf(ana))
		w.reply(ana, root, "{call}")
		w.want(root, "This turn failed because the anthropic login was refused; send !connect fake to sign in again.")
		w.wantText(private("!connections"), "broken")
		w.wantText(private("!disconnect fake"), "is erased")
		w.wantText(private("!connections"), "no logins")
		w.wantText(private("hello"), "Connect yours")

		w.stop()
		w.pass(time.Hour)
		w.start()
		w.wantText(w.echo.Fill(ana, form, keyOf(ben)), "has expired")
	}, perPerson)
}

func TestAUTH3ASealedLoginOpensOnlyForItsOwner(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("hello")
		w.connect(ana)
		w.stop()
		w.execute("UPDATE logins SET identity = 'slack:" + ben + "'")
		w.start()
		w.reply(ben, root, "{call}")
		w.wantText(w.told(ben).Plain(), "can no longer be read")
		if len(w.keysUsed()) > 0 {
			w.Error("a call was made")
		}
	}, perPerson)
}

func TestCMD7AKeyInAThreadIsNotUsedStoredOrPassedOn(t *testing.T) {
	const key = "sk-ant-api03-pasted-0123456789abcdef"
	for name, texts := range map[string][]string{
		"with the command": {"!connect fake " + key},
		"misspelt":         {"`!conect relaykey0pasted0123`"},
		"after it":         {"!connect fake", "here you go: " + key},
		"of another form":  {"!connect fake", "`relaykey0pasted0123456789abcdef`"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.ask("{say hi}")
				var pasted message
				for _, text := range texts {
					pasted = w.reply(ana, root, text)
				}
				w.wantWhy(pasted, route.Leaked)
				w.wantText(w.told(ana).Plain(), "replace the key")
				if len(w.PrivateNotices(ana)) != len(texts) {
					w.Errorf("told %q", w.PrivateNotices(ana))
				}
				w.reply(ben, root, w.echo.Mention()+w.scout.Mention()+" {say next}")
				if all := strings.Join(w.agent.allPrompts(), ""); strings.Contains(all, "pasted") {
					w.Errorf("got %s", all)
				}
				w.wantNotStored("pasted")
			})
		})
	}
}

func TestAUTH3APlanServesDMsAndHasOneHolderAtATime(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!connect")
		form := w.form(ana, usePlan)
		w.wantText(string(form), "https://vendor.example/sign-in")
		w.wantText(w.echo.Fill(ana, form, "a-wrong-code"), "did not succeed")
		w.wantText(w.echo.Fill(ana, w.form(ana, usePlan), planCode), "plan is connected")
		w.reply(ana, root, "{call}")
		w.wantText(w.told(ana).Plain(), "only in a DM")

		first, second := w.say(ana, w.echo.DM(ana), "{call}{wait 10s}"), w.say(ana, w.echo.DM(ana), "{call}")
		w.pass(time.Minute)
		w.want(first, "Worked for 10s|refreshed 0 times")
		w.want(second, "Worked for 9s|refreshed 1 times")
		got := w.last(second).Footer()
		if got != "planned · 500 tok · ctx 50% · ⟳ 1 · 7d 30% ⏳2d" || w.agent.open > 0 || len(w.keysUsed()) > 0 {
			w.Errorf("got %q, with %d agents running", got, w.agent.open)
		}
		w.wantNotStored(planLogin)

		w.plans = false
		w.restart()
		w.reply(ana, first, "{call}")
		told := w.told(ana)
		if !strings.Contains(told.Plain(), "Connect yours") || strings.Contains(string(told.Blocks), usePlan) {
			w.Errorf("with plans off: %s", told.Blocks)
		}
	}, perPerson, func(w *world) { w.plans = true })
}

func TestAUTH1NobodyElseSpendsALoginNorAnyoneOnceItIsErased(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("hello")
		w.connect(ana)
		w.wantWhy(w.reply(ana, root, "build0123456789abcdef {call}{wait 5s}{call}"), route.OwnThread)
		fromTheSocket := func(owner account.Account) {
			_, err := w.node.Ops.People.SetUser(w.Context(), ops.Local, owner)
			_, startErr := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "{call}"})
			if err != nil || startErr != nil {
				w.Fatal(err, startErr)
			}
			w.pass(time.Second)
		}
		fromTheSocket(account.Account{Name: "ana", Role: account.Owner, Identities: []chat.Identity{"slack:" + ana}})
		fromTheSocket(account.Account{Name: "ben", Role: account.Owner})
		w.reply(ana, root, "!disconnect fake")
		w.pass(time.Minute)
		w.wantText(w.last(root).Plain(), "was disconnected")
		if fmt.Sprint(w.keysUsed()) != "[U0ANA U0ANA]" {
			w.Errorf("got %v", w.keysUsed())
		}
	}, perPerson)
}
