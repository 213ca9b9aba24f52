package scenario

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/test/connectortest"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

const (
	// overLimit makes one call more than oneStep allows.
	overLimit = " {call}{call}"
	atLimit   = `This turn reached its limit of 1 model calls. `
	goOn      = `Reply "continue" to keep it going.`
	movedOn   = "has moved on"
)

func oneStep(w *world) { w.settings.MaxSteps = 1 }

func (w *world) wantButton(m message, want bool) {
	w.Helper()
	if slices.Equal(m.Buttons(), []string{"Continue"}) != want {
		w.Errorf("%q has the buttons %q", m, m.Buttons())
	}
}

func TestSHOW16ContinueIsAMessageFromWhoeverPressesFirst(t *testing.T) {
	for name, cut := range map[string]func(*world){
		"step_limit": func(w *world) { w.pass(time.Minute) },
		"shutdown":   (*world).restart,
		"lost": func(w *world) {
			w.crash()
			w.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.ask("{todo ✓Read,▸Mend}{say Testing.}{tool 50s}" + overLimit)
				cut(w)
				w.restart()
				w.pass(time.Minute)
				offer := w.last(root)
				w.wantButton(offer, true)
				w.wantText(offer.Plain(), goOn)

				w.click(slacktest.Guest, offer, "Continue")
				w.wantText(w.told(slacktest.Guest).Plain(), "not set up to answer you")
				w.wantPrompts(1)

				w.echo.Click(ben, offer, "Continue")
				w.pass(time.Millisecond)
				w.echo.Click(ben, offer, "Continue")
				w.click(ana, offer, "Continue")
				w.wantText(w.told(ana).Plain(), movedOn)
				w.wantPrompts(2)
				w.wantPrompt(`<parley-cut-off ending="`+name, "completed: Read\nin_progress: Mend", "Testing.",
					"go on from where it stopped", `<parley-message from="ben"`, "\ncontinue\n")
				posts := w.echo.Posts(root)
				w.wantButton(posts[0], false)
				w.wantText(posts[0].String(), "Testing.", ". Continued by ben.")
				if len(posts) != 2 {
					w.Errorf("the thread shows %q", posts)
				}
			}, oneStep)
		})
	}
}

func TestSHOW16ContinueDoesNothingOnceTheThreadHasMovedOn(t *testing.T) {
	scenario(t, func(w *world) {
		for _, next := range []string{"{say Other.}", overLimit, "!new", "!undo"} {
			root := w.ask(overLimit)
			offer := w.last(root)
			w.reply(ana, root, next)
			w.pass(5 * time.Second)
			prompts, told := len(w.agent.allPrompts()), len(w.PrivateNotices(ben))
			w.click(ben, offer, "Continue")
			w.wantPrompts(prompts)
			if len(w.PrivateNotices(ben)) != told+1 {
				w.Errorf("after %s, the press had no answer", next)
			}
			w.wantText(w.told(ben).Plain(), movedOn)
			if next[0] != '!' {
				w.wantButton(w.echo.Posts(root)[0], false)
			}
		}

		// A message that someone has deleted is not brought back to lose its button.
		root := w.ask(overLimit)
		w.Delete(w.last(root))
		w.reply(ana, root, "{say Next.}")
		w.want(root, "Next.")

		// The button counts on its own message alone.
		offer := w.last(w.ask(overLimit))
		offer.TS = w.last(root).TS
		w.click(ben, offer, "Continue")
		w.wantText(w.told(ben).Plain(), "only on the turn's own answer")
	}, oneStep)
}

func TestSHOW16ContinueIsOfferedOnlyWhereItCanWork(t *testing.T) {
	scenario(t, func(w *world) {
		w.wantButton(w.last(w.ask("{fail}")), false)

		w.connectBank(ana, "ana")
		private := w.ask("{use bank_balance}" + overLimit)
		w.pass(5 * time.Second)
		dms := w.echo.DMs(ana)
		for _, m := range []message{w.last(private), dms[len(dms)-1]} {
			w.wantButton(m, false)
			w.same(m.Plain(), atLimit+"Please send your message again.")
		}

		w.settings.OneShot = true
		w.reload()
		once := w.last(w.ask(overLimit))
		w.wantText(once.Plain(), atLimit)
		w.wantButton(once, false)
		w.wantAbsent(w.visitor("vi", account.Owner).get("/threads/"+string(w.startOverAPI(overLimit))), "/continue")
	}, oneStep, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestSHOW16WhoeverPressesContinuePaysAndIsHeld(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("!connect")
		w.connect(ana)
		root := w.ask(overLimit)
		w.click(ben, w.last(root), "Continue")
		w.wantText(w.told(ben).Plain(), "each person's own login")
		w.wantPrompts(1)

		w.connect(ben)
		w.onWord("continue", func(s *fakeSession) { s.running.Go(func() { s.call("") }) })
		w.pass(time.Hour) // the warm agent goes to sleep, and the next is the scripted one
		w.click(ben, w.last(root), "Continue")
		turns, err := w.node.Store.LastTurns(w.Context(), w.newest().ID, 1)
		w.must(err)
		summary, err := w.node.Store.Summary(w.Context(), w.newest().ID, turns[0].ID, turns[0].FirstSeq)
		w.must(err)
		if turns[0].Speaker.V.ID != ben || summary.Held == nil {
			w.Errorf("the turn is %+v, and its hold %v", turns[0], summary.Held)
		}
		w.same(strings.Join(w.keysUsed(), " "), ana+" "+ben)
	}, oneStep, perPerson, func(w *world) { w.settings.HoldAlways = true })
}

func TestSHOW16ContinueOnTheOtherSurfaces(t *testing.T) {
	scenario(t, func(w *world) {
		const wordless = " | The agent finished without saying anything."
		thread := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+overLimit)
		w.wantText(w.inTeams(thread), goOn)
		card := w.teams.In(thread)[0]
		w.wantText(w.teams.Press(tt.Gus, card, "Continue").Str, "not set up")
		w.teams.Press(tt.Ben, card, "Continue")
		w.wantText(w.inTeams(thread), atLimit+"Continued by", wordless)
		w.wantAbsent(w.teams.In(thread)[0].Card.Raw, "Action.Execute")

		channel := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+overLimit).ID
		w.wantText(w.inDiscord(channel), goOn)
		w.discord.Press(dt.Ben, w.discord.In(channel)[0], "Continue")
		w.wantText(w.inDiscord(channel), atLimit+"Continued by", wordless)
		w.same(string(w.discord.In(channel)[0].Components), "[]")

		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo" + overLimit})
		w.wantText(w.inGitHub(issue), atLimit+goOn+" A comment must mention the agent.")
	}, oneStep, onTeams, onDiscord, onGitHub)
}

func TestSHOW16ContinueInTheConsole(t *testing.T) {
	scenario(t, func(w *world) {
		ana, vic := w.visitor("ana", account.Member), w.visitor("vic", account.Viewer)
		room := ana.channel("work", roster("echo")...)
		ana.say(room, "@echo"+overLimit)
		offer := ana.last(room)
		press := room + "/posts/" + string(offer.ID) + "/press"
		ref := offer.Content.V.View.Buttons[0].Ref
		if _, err := vic.Post(press, "ref", ref); err == nil {
			w.Error("a viewer pressed it")
		}
		ana.do(press, "ref", ref)
		w.wantPrompts(2)
		w.wantText(ana.get(room), "Continued by ana.", "without saying anything")

		page := ana.do("/threads", "agent", "echo", "text", overLimit)
		w.wantAbsent(vic.get(page), "/continue")
		turn := regexp.MustCompile(`name="turn" value="([^"]+)"`).FindStringSubmatch(ana.get(page))[1]
		ana.do(page+"/continue", "turn", turn)
		ana.refused(movedOn, page+"/continue", "turn", turn)
		w.wantPrompts(4)
		w.wantPrompt(`<parley-message from="ana"`, "\ncontinue\n")
		w.wantAbsent(ana.get(page), "/continue")
	}, oneStep)
}

func TestSHOW13TURN7ANewMemoryIsGivenTheWork(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{todo ▸Mend}{say Reading.}{tool 0s}{subtool 0s}{say Half.}" + overLimit)
		w.agent.with(func() { w.agent.forgets = true })
		w.restart()
		w.click(ana, w.last(root), "Continue")
		w.wantPrompt("<parley-transcript>", "<parley-remark>\nReading.", `name="shell"`, `name="edit" subagent="1"`,
			"in_progress: Mend", "Half.", "\ncontinue\n")
	}, oneStep)
}
