package scenario

import (
	"strings"
	"testing"
	"time"

	"parley/internal/agent/skill"
	"parley/internal/domain/route"
	"parley/test/slacktest"
)

const afresh = "Starting afresh: the earlier messages here are forgotten. The working tree stays."

func perPerson(w *world) { w.settings.PerPerson = true }

func TestCMD1ACommandCostsNothingAndInterruptsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{tool 1m}{say done}")
		for _, text := range []string{"!help", "!status", "!usage", "!model x", "!statusline", "!skill", "!connections",
			"!"} {
			w.reply(ana, root, text)
		}
		w.wantText(w.command(root, "!stauts &lt;!here&gt;"), "!stauts is not a command. Did you mean !status?",
			"!help, !usage, !budget")
		w.pass(time.Minute)
		w.wantPrompts(1)
		if screen(w.echo, root)[0] != "Worked for 1m00s · shell|done" {
			w.Errorf("got %q", screen(w.echo, root))
		}
		w.reply(ana, root, w.echo.Mention()+" ![a chart](https://example.com/x.png)")
		w.wantPrompt("@echo ![a chart]", "!!help")
	})
}

func TestCMD2ACommandWorksAsPasted(t *testing.T) {
	scenario(t, func(w *world) {
		echo := w.echo.Mention()
		for _, text := range []string{
			echo + " !MODEL Opus", "!model OPUS " + echo, echo + ": *!model opus*", echo + "\u00a0`!model\u00a0“opus”`",
			echo + " ```!model opus```",
			"`" + echo + " !model opus`", "```" + echo + " !model opus```", "`@echo !model opus`",
			"_" + echo + " !model `opus`_",
		} {
			root := w.say(ana, general, text)
			w.want(root, "model is opus here, from the next message.")
			if len(w.scout.Posts(root)) > 0 {
				w.Errorf("scout answered %q", text)
			}
			w.reply(ana, root, "{say hi}")
			if len(w.echo.Posts(root)) != 2 || w.agent.model != "opus" {
				w.Errorf("after %q the model is %q", text, w.agent.model)
			}
		}
	})
}

func TestCMD3AUTH4SlashCommandsReplyPrivatelyAndStoreNoToken(t *testing.T) {
	scenario(t, func(w *world) {
		slash := func(user, command, text string) string {
			w.echo.Slash(user, command, text)
			w.pass(5 * time.Second)
			return w.told(user).Plain()
		}
		w.wantText(slash(ana, "/echo", ""), "!status: ")
		w.FailOnce("response_url", slacktest.Fault{Status: 503})
		w.wantText(slash(ana, "/echo", "Status"), "echo runs fake on anthropic", "the shared API key",
			"send !status in its thread")
		w.wantText(slash(ana, "/echo", "new"), "!new needs a thread")
		w.wantText(slash(ana, "/other", "help"), "is off")
		w.wantText(slash(slacktest.Guest, "/echo", "status"), "not set up to answer you")
		slash(ana, "/echo", "connect fake")
		w.connect(ana)
		if posts := w.Calls("chat.postMessage"); len(posts) > 0 {
			w.Errorf("a slash command posted %+v", posts)
		}
		w.wantNotStored("reply-token")
	})
}

func TestCMD4HelpStatusAndUsage(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!status")
		w.wantText(w.last(root).Plain(), "No turn has finished here yet.")
		w.wantText(w.command(root, "!help"), "!new: ", "!model [NAME]: ", "!connect [NAME]: ", "!skill [NAME ARGS]: ")
		w.reply(ben, root, "{call}")
		w.reply(ana, root, "{call allow}{call}")
		w.wantText(w.command(root, "!status"), "on anthropic",
			"paid by the shared API key: opus-5-6 · 282 tok (in 200, cache read 80, cache write 0, out 2) · ctx 14% · ⟳ 2")
		w.wantText(w.command(root, "!usage"),
			"This conversation: $0.30 of $25.00\nThis agent today: $0.30\nYour turns today: $0.20\nAllowance: 5h 25% ⏳2h00m")
	}, priced, func(w *world) { w.settings.Budget.Session = 25e6 })
}

func TestCMD5NewForgetsAndKeepsOrder(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ben, general, "Old talk.")
		mention := w.echo.Mention()
		w.reply(ana, root, mention+" marigold {say So far.}{tool 1h}")
		w.Reply(ana, root, mention+" !new")
		w.reply(ana, root, mention+" {say fresh}")
		w.pass(5 * time.Second)
		w.wantPrompt("!marigold", "!Old talk", "!So far", "!cut-off")
		w.wantText(strings.Join(screen(w.echo, root), "\n"), "So far.|Stopped by !new.", afresh, "fresh")

		w.stop()
		w.agent.forgets = true
		w.start()
		w.reply(ana, root, mention+" {say again}")
		w.wantPrompt("<parley-transcript>", "fresh", "!marigold", "!Old talk")
	})
}

func TestCMD5MessagesBeforeNewAreAnsweredAndThenForgotten(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{tool 1h}")
		w.reply(ben, root, "marigold {tool 5s}{say before}")
		w.reply(ana, root, "!new")
		w.reply(ben, root, "{say after}")
		w.pass(time.Minute)
		w.wantPrompt("!marigold", "{say after}")
		w.wantText(strings.Join(screen(w.echo, root), "\n"), "shell|before\n", afresh, "after")
	})
}

func TestCMD6SettingsAreThisConversationsAlone(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{call}")
		w.wantText(w.command(root, "!model"), "model is sonnet (the default) here")
		w.wantText(w.command(root, "!model --help me"), "one word")
		w.wantText(w.command(root, "!statusline big"), "none, small, full")
		w.command(root, "!model haiku")
		w.command(root, "!statusline none")
		w.restart()
		w.wantText(w.command(root, "!model"), "model is haiku here")
		footer := func(in message) string {
			w.reply(ana, in, "{call}{say hi}")
			return w.agent.model + ": " + w.last(in).Footer()
		}
		if got := footer(root); got != "haiku: " {
			w.Errorf("got %q", got)
		}
		w.wantText(footer(w.ask("hello")), "sonnet: sonnet · 141 tok · ctx")
		w.command(root, "!model Default")
		w.command(root, "!statusline full")
		w.wantText(footer(root), "sonnet: sonnet · 141 tok (in 100, cache read 40, cache write 0, out 1) · ctx")
	}, func(w *world) { w.settings.Model = "sonnet" })
}

func TestADDR2FollowIsSetForOneThread(t *testing.T) {
	scenario(t, func(w *world) {
		own, other := w.ask("{say hi}"), w.say(ben, general, "Lunch?")
		w.command(own, "!follow never")
		w.command(other, w.echo.Mention()+" !follow joined")
		w.wantWhy(w.reply(ana, own, "talk"), route.NotFollowed)
		w.wantWhy(w.reply(ana, other, "talk"), route.JoinedThread)
		w.wantWhy(w.reply(ana, w.ask("{say hi}"), "talk"), route.OwnThread)
	})
}

func TestCMD8SkillsAreListedAndStartAnOrdinaryTurn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{tool 10s}{say first}")
		w.wantText(w.agent.instructions, "/review/SKILL.md: Reviews a change.")
		w.wantText(w.command(root, "!skill"), "review: Reviews a change.")
		w.wantText(w.command(root, "!skill deploy"), "No skill is named deploy")
		w.reply(ana, root, "!skill Review the parser {say reviewed}")
		w.pass(10 * time.Second)
		w.wantPrompt(`<parley-skill name="review"`, "Read it twice.", `<parley-message from="ana"`, "the parser")
		if got := screen(w.echo, root); got[0] != "Worked for 10s · shell|first" || got[len(got)-1] != "reviewed" {
			w.Errorf("got %q", got)
		}
	}, func(w *world) {
		w.settings.Skills = []skill.Skill{{Name: "review", Description: "Reviews a change.", Text: "Read it twice."}}
	})
}
