package scenario

import (
	"fmt"
	"html"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/people/account"
	"parley/internal/surface"
	"parley/internal/surface/discord"
	"parley/internal/surface/github"
	"parley/internal/surface/linear"
	"parley/internal/surface/teams"
	"parley/test/connectortest"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	"parley/test/surfacetest"
	tt "parley/test/teamstest"
	"parley/test/webtest"
)

// elsewhere is echo's app on a fake other than Slack.
type elsewhere struct {
	*surfacetest.Fake
	surface.Setup
	watch []string
}

func (w *world) also(on chat.Surface, f *surfacetest.Fake, s surface.Setup) {
	w.elsewhere[on] = elsewhere{Fake: f, Setup: s}
}

// open makes the app, and has the fake deliver to it.
func (e elsewhere) open(on chat.Surface, log *slog.Logger) surface.App {
	s := e.Open(surface.Env{Transport: e.Transport, Log: log})
	if hook, ok := s.(surface.Webhook); ok {
		e.To = hook.Handler()
	}
	return surface.App{ID: chat.AppID(on + "/echo"), Agent: "echo", On: on, Surface: s, Watch: e.watch}
}

func onGitHub(w *world) {
	w.github = gh.New(w.T, webtest.InMemory)
	w.also(github.Name, w.github.Fake, w.github.Options)
}

func onLinear(w *world) {
	w.linear = lt.New(w.T, webtest.InMemory)
	w.also(linear.Name, w.linear.Fake, w.linear.Options)
}

func onTeams(w *world) {
	w.teams = tt.New(w.T, webtest.InMemory)
	w.also(teams.Name, w.teams.Fake, w.teams.Options)
}

func onDiscord(w *world) {
	w.discord = dt.New(w.T, webtest.InMemory)
	w.also(discord.Name, w.discord.Fake, w.discord.Options)
}

// operator gives an identity that role.
func operator(id chat.Identity) func(*world) {
	return func(w *world) {
		w.users = []account.Account{{Name: "op", Role: account.Operator, Identities: []chat.Identity{id}, Configured: true}}
	}
}

var trim = regexp.MustCompile(`\[AI agent\]( Worked .*)?|⟳ \d+`)

// lines lets a moment pass, and then puts some labelled messages on one line.
func lines[T any](w *world, read func() []T, text func(T) string) string {
	w.Helper()
	w.pass(4 * time.Second)
	var all []string
	for _, m := range read() {
		if !strings.Contains(text(m), label) {
			w.Errorf("SHOW-10: %q has no label", text(m))
		}
		all = append(all, strings.Join(strings.Fields(trim.ReplaceAllString(text(m), "")), " "))
	}
	return strings.Join(all, " | ")
}

func (w *world) inTeams(conversation string) string {
	return lines(w, func() []tt.Post { return w.teams.In(conversation) }, tt.Post.Text)
}

func (w *world) inDiscord(channel string) string {
	return lines(w, func() []dt.Message { return w.discord.In(channel) }, dt.Message.Text)
}

func (w *world) inGitHub(number int) string {
	return lines(w, func() []string { return w.github.Answers(number) }, strings.Clone)
}

func (w *world) inLinear(issue string) string {
	return lines(w, func() []lt.Written {
		return slices.DeleteFunc(w.linear.On(issue), func(a lt.Written) bool {
			return a.Type == "thought" || a.Type == "action"
		})
	}, func(a lt.Written) string { return a.Type + " " + a.Body })
}

func TestTURN1TwoTeamsThreadsShareNoAnswersOrFiles(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" {wait 2s} {write a}", "one.png")
		second := w.teams.Say(tt.Ben, tt.Channel, tt.Mention+" {say second}")
		w.teams.Again()
		w.same(w.inTeams(first)+" / "+w.inTeams(second), "Wrote. / second")
		w.teams.Say(tt.Ben, second, "{list}", "two.png")
		w.same(w.inTeams(second), "second | Files: .")
		w.wantPrompt("two.png", "!one.png")
		w.teams.Say(tt.Ana, first, "{list}")
		w.same(w.inTeams(first), "Wrote. | Files: a.")
		w.same(w.inTeams(w.teams.Say(tt.Ana, tt.DM(tt.Ana), "{say direct}")), "direct")

		w.same(w.inTeams(w.teams.Say(tt.Gus, tt.Channel, tt.Mention+" {say guest}")), "")
		w.wantText(w.inTeams(tt.DM(tt.Gus)), "not set up to answer you")
	}, onTeams)
}

func TestASK4TeamsEditsACallOnItsCard(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		thread := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" "+pay)
		w.pass(4 * time.Second)
		card := w.teams.In(thread)[slices.IndexFunc(w.teams.In(thread),
			func(p tt.Post) bool { return p.Card.Get("actions").Exists() })]
		w.wantText(card.Card.Raw, `"type":"FactSet"`, "kim@example.com")
		w.wantAbsent(w.teams.Press(tt.Gus, card, "Approve").Str, "Done")
		w.wantText(w.teams.Press(tt.Ben, card, "Edit and approve", "amount", "lots").Str, "amount")
		w.teams.Press(tt.Ben, card, "Edit and approve", "amount", "5")
		w.wantText(w.inTeams(thread), "by op")
		w.wantPaid(&bank, strings.Replace(paid, "20", "5", 1))
	}, withBank(&bank, "", policy.Rule{Tool: "bank/pay", Action: policy.Ask}), onTeams, operator("teams:"+tt.Ben))
}

func TestADDR6OnDiscordPeopleRepliesAndThreadsAddressAndBotsDoNot(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.discord.Say(dt.Ana, dt.Channel, "<@&"+dt.Role+"> {say one}", "notes.txt")
		w.same(w.inDiscord(root.ID), "one")
		w.wantPrompt("notes.txt")
		answer := w.discord.In(root.ID)[0]
		w.discord.ReplyTo(dt.Robot, answer, dt.Mention+" {say bot}")
		w.same(w.inDiscord(root.ID), "one")
		w.discord.Say(dt.Ben, root.ID, "{say two}")
		w.same(w.inDiscord(root.ID), "one | two")

		// In someone else's thread it takes a mention, or the Reply button.
		talk := w.discord.Say(dt.Ana, dt.Channel, "lunch?")
		w.discord.Say(dt.Ben, talk.ID, dt.Mention+" {say asked}")
		w.pass(4 * time.Second)
		w.discord.Say(dt.Ana, talk.ID, "{say unasked}")
		w.discord.ReplyTo(dt.Ana, w.discord.In(talk.ID)[0], "{say replied}")
		w.same(w.inDiscord(talk.ID), "asked | replied")

		w.discord.Say(dt.Eve, dt.DM(dt.Eve), "{say stranger}")
		w.wantText(w.inDiscord(dt.DM(dt.Eve)), "not set up to answer you")
		w.wantText(w.discord.Slash(dt.Ana, "help").Raw, "!stop")

		w.stop()
		w.discord.Say(dt.Ana, root.ID, "{say three}")
		w.start()
		w.same(w.inDiscord(root.ID), "one | two | three")
	}, onDiscord)
}

func TestASK1AUTH4DiscordAsksWithButtonsAndKeepsNoToken(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" {use ask question=Why?}")
		w.pass(4 * time.Second)
		card := w.discord.In(root.ID)[slices.IndexFunc(w.discord.In(root.ID),
			func(m dt.Message) bool { return len(m.Components) > 2 })]
		w.discord.Fill(dt.Ana, card, w.discord.Press(dt.Ana, card, "Answer"), "Because.")
		w.wantText(w.inDiscord(root.ID), "Because.")
		w.wantText(w.discord.Press(dt.Ana, card, "Answer").Raw, "already")
		w.wantNotStored("dummy-interaction-token")
	}, onDiscord)
}

func TestTURN2OnGitHubAnAnswerGoesWhereItWasAsked(t *testing.T) {
	scenario(t, func(w *world) {
		pull := w.github.Open(gh.Issue{By: gh.Ana, Branch: "fix", Body: "The description."})
		w.github.Say(gh.Ana, pull, "@Echo {wait 10s} {write a}")
		w.same(w.inGitHub(pull)+fmt.Sprint(w.github.Reactions()), "1")
		w.pass(time.Minute)
		w.wantPrompt("The description.")
		thread := w.github.Comment(pull, gh.Comment{By: gh.Ana, Path: "main.go", Body: "{say unasked}"})
		w.github.Comment(pull, gh.Comment{By: gh.Ana, Path: "main.go", Under: thread, Body: "@echo {list}"})
		w.github.Again()
		w.same(w.inGitHub(pull)+fmt.Sprint(w.github.Reactions()), "Wrote. | main.go: Files: a.0")

		// GitHub repeats nothing by itself.
		w.stop()
		w.github.Say(gh.Ana, pull, "@echo {say missed}")
		w.start()
		w.wantText(w.inGitHub(pull), "| missed")
		w.pass(time.Hour)
		w.wantPrompts(3)
	}, onGitHub)
}

func TestLIFE10APublicRepositoryKeepsStrangersAndDetailsOut(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		w.github.Public = true
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "It fails."})
		w.github.Say(gh.Eve, issue, "@echo {say stranger}")
		w.same(w.inGitHub(issue), "")
		w.wantPrompts(0)
		w.github.Say(gh.Ana, issue, "@echo !statusline full")
		w.github.Say(gh.Ana, issue, "@echo {call} "+pay)
		shown := w.inGitHub(issue)
		w.wantPrompt("It fails.", "!stranger")
		w.wantText(shown, consoleURL+"/approvals/")
		w.wantAbsent(shown, "kim")
		w.github.Say(gh.Ana, issue, "@echo !stop")
		w.wantAbsent(w.inGitHub(issue), "$", " tok")

		fork := w.github.Open(gh.Issue{By: gh.Eve, Branch: "patch", Fork: true})
		w.github.Say(gh.Ana, fork, "@echo {use send channel=#general text=hi} "+pay)
		w.same(w.inGitHub(fork), "there is no such tool there is no such tool")
		w.wantPaid(&bank)
	}, withBank(&bank, "", policy.Rule{Tool: "bank/pay", Action: policy.Ask}), onGitHub, func(w *world) {
		w.publicURL = consoleURL
	})
}

func TestROOM7APrivateRepositorysConversationIsForThoseWhoSpokeThere(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.Public = true
		w.same(w.inGitHub(w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo {say open}"})), "open")
		w.github.Public = false
		w.same(w.inGitHub(w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo {say closed}"})), "closed")
		threads := w.visitor("vic", account.Viewer).get("/threads")
		w.wantText(threads, "acme/app#1")
		w.wantAbsent(threads, "acme/app#2")
	}, onGitHub)
}

func TestSHOW7APullRequestShowsNoSecret(t *testing.T) {
	scenario(t, func(w *world) {
		key := `"\u0073` + apiKey[1:] + `"`
		w.wantText(w.inGitHub(w.github.Open(gh.Issue{By: gh.Ana,
			Body: "@echo {use open_pull_request title=" + key + " text=" + key + "}"})), "Opened")
		w.wantAbsent(w.github.PullRequests()[0].Raw, apiKey)
	}, onGitHub)
}

func TestASK12CommandsDecideWhereThereAreNoButtons(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo " + pay})
		w.wantText(w.inGitHub(issue), "!approve", "kim")
		w.github.Say(gh.Eve, issue, "@echo !approve")
		w.pass(4 * time.Second)
		w.wantPaid(&bank)
		w.github.Say(gh.Ana, issue, "@echo !approve")
		w.wantText(w.inGitHub(issue), "Approved by op")
		w.wantPaid(&bank, paid)

		session := w.linear.Begin(lt.Ana, "issue", "{use ask question=Why?}")
		w.wantText(w.inLinear("issue"), "elicitation Question Why?")
		w.linear.Prompt(lt.Ana, session, "!answer Because.", "")
		w.wantText(w.inLinear("issue"), "response", "Because.")
	}, withBank(&bank, "", policy.Rule{Tool: "bank/pay", Action: policy.Ask}), onGitHub, onLinear, operator("github:1"))
}

func TestSHOW1LinearIsGreetedAtOnceAndAnsweredInTheSessionThatAsked(t *testing.T) {
	scenario(t, func(w *world) {
		w.agent.with(func() { w.agent.startsIn = 15 * time.Second })
		first := w.linear.Begin(lt.Ana, "issue", "{write a} ![shot.png]("+w.linear.URL+"/uploads/shot)")
		w.same(w.linear.On("issue")[0].Type, "thought")
		w.pass(20 * time.Second)
		w.wantPrompt("An earlier comment.", "Checkout fails")
		w.wantPrompt("shot.png")
		second := w.linear.Begin(lt.Ana, "issue", "{list}")
		w.same(w.inLinear("issue"), "response Wrote. | response Files: a.")
		all := w.linear.On("issue")
		w.same(all[0].Session+all[len(all)-1].Session, first+second)
		w.linear.Prompt(lt.Ana, second, "{wait 1h}", "")
		w.pass(time.Minute)
		w.linear.Prompt(lt.Ana, second, "stop", "stop")
		w.wantText(w.inLinear("issue"), "Files: a. | response Stopped.")
		w.linear.Begin("", "other", "{say automated}")
		w.same(w.inLinear("other"), "")
	}, onLinear)
}

// Each fake fails the test for a message that would notify someone.
func TestSHOW7ModelTextPingsNobodyAnywhere(t *testing.T) {
	const order = " {json loud+@everyone+@acme/team+<@1400000000000000006>+<at>Ana</at>+" +
		"https://linear.app/acme/profiles/ana+![x](https://example.com/x.png)}"
	scenario(t, func(w *world) {
		w.linear.Begin(lt.Ana, "issue", order)
		for _, shown := range []string{
			w.inLinear("issue"), w.inGitHub(w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo" + order})),
			w.inTeams(w.teams.Say(tt.Ana, tt.Channel, tt.Mention+html.EscapeString(order))),
			w.inDiscord(w.discord.Say(dt.Ana, dt.Channel, dt.Mention+order).ID),
		} {
			w.wantText(shown, "loud", "everyone")
		}
	}, onGitHub, onLinear, onTeams, onDiscord)
}

func TestROOM8ATeamsOrDiscordChannelHasARosterAndAnIntent(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Operator)
		ana.do("/channels", "surface", "teams", "channel", tt.Channel, "roster", "echo", "mode", "auto", "intent", "Rhyme.")
		ana.do("/channels", "surface", "discord", "channel", dt.Channel, "roster", "echo", "mode", "auto", "intent",
			"Be brief.")
		w.same(w.inTeams(w.teams.Say(tt.Ana, tt.Channel, "{say hi}")), "hi")
		w.wantPrompt("Rhyme.")
		w.same(w.inDiscord(w.discord.Say(dt.Ana, dt.Channel, "{say hi}").ID), "hi")
		w.wantPrompt("Be brief.")
	}, onTeams, onDiscord)
}

func TestADDR2OnTeamsARootThatTheAgentSentIsItsOwnThread(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{use send channel=" + tt.Channel + " text=news}")
		w.pass(time.Second)
		sent := w.teams.NewestPost().Conversation
		w.teams.Say(tt.Ana, sent, "{say followed}")
		w.same(w.inTeams(sent), "news | followed")
	}, onTeams, withTeamsConsent,
		func(w *world) { w.settings.Policy = policy.Rules{{Tool: "send", Action: policy.Allow}} })
}
