package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/git"
	"parley/internal/people/account"
	"parley/internal/pipeline/repolist"
	"parley/test/connectortest"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
	tt "parley/test/teamstest"
)

const acme = "https://git.example/acme/"

func withSecondPattern(w *world) {
	w.settings.RepoPatterns = append(w.settings.RepoPatterns, git.Repo{URL: "https://git.example/labs/*"})
}

func withGitHubPattern(w *world) {
	w.settings.RepoPatterns = append(w.settings.RepoPatterns, git.Repo{URL: w.github.Options.URL + "/acme/*.git"})
}

var checkoutLine = regexp.MustCompile(`(?m)^- \S+/(\S+/\S+?)(?:\.git)? in (\S+)$`)

// wantRepos checks the newest prompt's list of checkouts, each as OWNER/NAME:FOLDER.
func (w *world) wantRepos(want string) {
	w.Helper()
	prompts := w.agent.allPrompts()
	var listed []string
	for _, m := range checkoutLine.FindAllStringSubmatch(prompts[len(prompts)-1], -1) {
		listed = append(listed, m[1]+":"+m[2])
	}
	w.same(strings.Join(listed, " "), want)
}

func TestREPO3TheCommandListsAddsAndRemoves(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("!repo acme/app next")
		w.wantText(w.last(root).Plain(), acme+"app", "next", "when the next turn begins")
		w.wantText(w.command(root, "!repo web"), "could be", acme+"web", "labs/web")
		w.wantText(w.command(root, "!repo other/web"), "not a repository that this agent may use", acme+"*")
		w.wantText(w.command(root, "!repo acme/web a..b"), "not a branch's name")
		w.wantText(w.command(root, "!repo acme/web and fix it"), "a message of its own")
		w.command(root, "!repo <https://git.example/labs/app/pull/3|the other>")
		w.command(root, "!repo `labs/app`")
		w.wantPrompts(0)

		w.reply(ana, root, "{say hi}")
		w.wantRepos("docs/handbook:handbook acme/app:app labs/app:labs-app")
		w.wantText(w.command(root, "!repo"), "handbook", "acme/app", "next", "labs-app", acme+"*")
		w.wantText(w.command(root, "!repo ACME/App"), "already")
		w.wantText(w.command(root, "!repo remove handbook"), "stays, since")
		w.wantText(w.command(root, "!repo remove acme/app"), "off this thread's list")
		w.wantText(w.command(root, "!help"), "!repo")

		w.restart()
		w.reply(ana, root, "{say again}")
		w.wantRepos("docs/handbook:handbook labs/app:labs-app")
		w.ask("{say elsewhere}")
		w.wantRepos("docs/handbook:handbook")
	}, withHandbook, withPattern, withSecondPattern)
}

func TestREPO3REPO4AThreadTakesNoMoreThanItsLimit(t *testing.T) {
	scenario(t, func(w *world) {
		var links strings.Builder
		for n := range repolist.Max + 1 {
			fmt.Fprintf(&links, "<%sr%d> ", acme, n)
		}
		root := w.ask(links.String() + "{say hi}")
		w.wantPrompt("acme/r19 in r19", "!acme/r20 in")
		const full = "can have 20 added repositories"
		w.wantText(w.last(root).String(), full)
		w.wantText(w.command(root, "!repo one-more"), full)
		w.wantText(w.answer(ana, root, "{use checkout repository=one-more}"), full)
		w.command(root, "!repo remove r3")
		w.wantText(w.command(root, "!repo one-more"), "when the next turn begins")
	}, withPattern)
}

func TestREPO4ALinkCountsOnlyInAMessageToTheAgent(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ben, general, "<"+acme+"aside>")
		w.reply(ana, root, w.echo.Mention()+" why does <"+acme+"app/pull/7|this> fail? {say hi}")
		w.wantRepos("acme/app:app")
		w.reply(ana, root, w.echo.Mention()+" <"+acme+"lib>, <https://git.example/other/x>, <"+acme+"app>. {say hi}")
		w.wantRepos("acme/app:app acme/lib:lib")
	}, withPattern)
}

func TestREPO5AChannelsThreadsGetItsDefault(t *testing.T) {
	scenario(t, func(w *world) {
		refused := w.say(ben, general, w.echo.Mention()+" !repo channel acme/web")
		w.wantText(w.last(refused).Plain(), "Only an operator")
		setting := w.ask("!repo channel acme/app")
		w.wantText(w.command(setting, "!repo channel"), acme+"app")

		root := w.say(ben, general, w.echo.Mention()+" <"+acme+"lib> {say hi}")
		w.wantRepos("acme/app:app acme/lib:lib")
		w.say(ben, slacktest.Help, w.echo.Mention()+" {say hi}")
		w.wantRepos("")
		w.command(root, "!repo remove app")
		w.reply(ben, root, "{say hi}")
		w.wantRepos("acme/lib:lib")

		w.command(setting, "!repo channel none")
		w.ask("{say hi}")
		w.wantRepos("")

		// A person's DM is their own.
		dm := w.echo.DM(ben)
		w.say(ben, dm, "!repo channel web")
		w.say(ben, dm, "{say hi}")
		w.wantRepos("acme/web:web")
	}, withPattern, operator("slack:"+ana))
}

func TestREPO5REPO9AForkOfARoomHasItsDefaultAndWhatCameBeforeThePost(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Operator)
		at := ana.channel("work", "roster", "echo")
		for _, text := range []string{"!repo channel app", "!repo asked", "{use checkout repository=fetched}"} {
			ana.say(at, text)
		}
		from := ana.last(at)
		ana.say(at, "!repo later")
		ana.say(at, acme+"linked {say hi}")
		w.pass(time.Minute)
		ana.say(ana.do(at+"/posts/"+string(from.ID)+"/fork"), "{say hi}")
		w.wantRepos("acme/asked:asked acme/app:app acme/fetched:fetched")
		ana.say(ana.do(at+"/huddle"), "@echo {say hi}")
		w.wantRepos("acme/app:app")
	}, withPattern)
}

func TestREPO6TheAPINamesRepositories(t *testing.T) {
	scenario(t, func(w *world) {
		start := func(repos ...string) (resource.Receipt, error) {
			defer w.pass(2 * time.Second)
			return w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "{say hi}", Repos: repos})
		}
		_, err := start("acme/app", "other/app")
		refusal, refused := errors.AsType[*ops.Refusal](err)
		if !refused || refusal.Fault != ops.Invalid || len(w.listedFor(ops.Local)) > 0 {
			w.Fatalf("got %v", err)
		}
		w.wantText(err.Error(), "other/app", "not a repository that this agent may use")

		receipt, err := start("acme/app#next")
		w.must(err)
		w.wantRepos("acme/app:app")
		_, err = w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: receipt.ID, Text: "{say hi}", Repos: []string{"lib"}})
		w.must(err)
		w.pass(2 * time.Second)
		w.wantRepos("acme/app:app acme/lib:lib")
	}, withPattern)
}

func TestREPO7TheToolAddsARepositoryAndAPullRequestCanFollow(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{use checkout repository=acme/app} {use open_pull_request title=Fix text=Done}")
		w.wantText(w.said(root), "in the folder app, on the branch parley/", "/pull/1")
		w.wantText(w.answer(ana, root, "{use checkout repository=other/app}"), "not a repository that this agent may use")
		w.wantRepos("acme/app:app")
	}, onGitHub, withGitHubPattern)
}

func TestREPO7AnAgentWithoutAPatternHasNoSuchTool(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{use checkout repository=handbook}")
		w.wantText(w.said(root), "no such tool")
		w.wantText(w.command(root, "!repo acme/app"), "takes no further repositories")
	}, withHandbook)
}

func TestREPO8AChannelWithOutsidersGetsOnlyPublicRepositoriesByAnyWay(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.Public = true
		root := w.ask("!repo channel labs/usual")
		for _, text := range []string{"!repo labs/asked", "!repo nowhere/x", "!repo app", "!repo", "!repo channel"} {
			w.command(root, text)
		}
		w.reply(ana, root, "<https://git.example/labs/linked> {use checkout repository=labs/tool}")
		w.wantRepos("")
		w.wantText(w.last(root).String(), "known to be public", "without the repositories")
		w.wantText(w.answer(ana, root, "{use checkout repository=acme/app}"), "in the folder app")
		w.reply(ana, root, "{say hi}")
		w.wantRepos("acme/app:app")
		w.wantAbsent(w.everShown(root), "git.example", "usual", "asked", "handbook")
	}, onGitHub, withHandbook, withGitHubPattern, withSecondPattern, sharedGeneral, operator("slack:"+ana))
}

func TestREPO8OnlyAThreadThatGotAPrivateRepositoryEndsOnceItsChannelIsShared(t *testing.T) {
	scenario(t, func(w *world) {
		w.github.Public = true
		harmless := w.ask("{use checkout repository=acme/app}")
		w.command(harmless, "!repo labs/never-fetched")
		private := w.ask("{use checkout repository=labs/secret}")
		w.command(private, "!repo remove secret")
		w.Share(general)
		w.pass(6 * time.Minute)
		w.wantText(w.answer(ana, harmless, "{say still here}"), "still here")
		w.wantRepos("acme/app:app")
		w.reply(ana, private, "{list}")
		w.wantText(w.last(private).String(), "may hold a private repository")
		w.wantPrompts(3)
	}, onGitHub, withGitHubPattern, withSecondPattern)
}

func TestREPO8AForksPullRequestGetsNoOtherRepository(t *testing.T) {
	scenario(t, func(w *world) {
		const text = "@echo " + acme + "lib {use checkout repository=labs/tool}"
		own := w.github.Open(gh.Issue{By: gh.Ana, Branch: "fix", Body: text})
		w.wantText(w.inGitHub(own), "in the folder tool")
		w.wantRepos("docs/handbook:handbook acme/app:app acme/lib:lib")

		fork := w.github.Open(gh.Issue{By: gh.Ana, Branch: "patch", Fork: true, Body: text})
		w.wantText(w.inGitHub(fork), "no such tool")
		w.wantRepos("acme/app:app")
		w.github.Say(gh.Ana, fork, "@echo !repo labs/tool")
		w.wantText(w.inGitHub(fork), "comes from a fork")
	}, onGitHub, withHandbook, withPattern, withGitHubPattern, withSecondPattern)
}

func TestREPO8APatternThatIsTakenAwayCutsAccessAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("<" + acme + "app> {wait 10s} {use checkout repository=acme/lib}")
		w.settings.RepoPatterns = w.settings.RepoPatterns[1:]
		w.reload()
		w.pass(10 * time.Second)
		w.wantText(w.said(root), "taken away")
		w.reply(ana, root, "{say hi}")
		w.wantRepos("")
	}, withPattern, withSecondPattern)
}

func TestREPO9WhatAPrivateOrUndoneTurnAddsIsGone(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		root := w.ask("{use checkout repository=kept}")
		w.reply(ana, root, "{use checkout repository=undone}")
		w.wantText(w.command(root, "!repo"), "undone")
		w.command(root, "!undo")
		w.reply(ana, root, "{use checkout repository=private} {use bank_balance}")
		w.pass(5 * time.Second)
		w.wantAbsent(w.command(root, "!repo"), "undone", "private")
		w.reply(ben, root, "{say hi}")
		w.wantRepos("acme/kept:kept")
	}, withPattern, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestREPO9AHeldTurnAsksFirstAndItsRepositoryShowsOnlyAfterwards(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{use checkout repository=hidden} {wait 1m}")
		w.pass(5 * time.Second)
		consent := w.echo.DMs(ana)[0]
		w.wantText(consent.String(), "This leaves your private turn: checkout")
		w.click(ana, consent, "Approve")
		w.pass(5 * time.Second)
		w.command(root, "!repo")
		w.wantText(w.everShown(root), "has no repository")
		w.wantAbsent(w.everShown(root), "hidden")
		w.pass(time.Minute)
		w.wantText(w.command(root, "!repo"), acme+"hidden")
	}, withPattern, func(w *world) { w.settings.HoldAlways = true })
}

func TestREPO5ADefaultHoldsForAChannelOnTeamsAndDiscord(t *testing.T) {
	scenario(t, func(w *world) {
		w.wantText(w.inTeams(w.askInTeams("standard", "!repo channel app")), "threads in this channel get")
		w.inTeams(w.askInTeams("standard", "{say hi}"))
		w.wantRepos("acme/app:app")

		setting := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" !repo channel web")
		w.wantText(w.inDiscord(setting.ID), "threads in this channel get")
		w.inDiscord(w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" {say hi}").ID)
		w.wantRepos("acme/web:web")
	}, withPattern, onTeams, onDiscord, func(w *world) {
		both := []chat.Identity{"teams:" + tt.Ana, "discord:" + dt.Ana}
		w.users = []account.Account{{Name: "op", Role: account.Operator, Configured: true, Identities: both}}
	})
}

func TestREPO3AThreadWhoseTreeIsARepositoryKeepsItWhenAPatternComes(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say before}")
		w.settings.Repos = []git.Repo{{URL: acme + "app", Dir: "app"}}
		withPattern(w)
		w.restart()
		w.wantText(w.answer(ana, root, "{use checkout repository=lib}"), "start a new thread")
		w.wantRepos("acme/app:.")
	}, func(w *world) { w.settings.Repos = []git.Repo{{URL: acme + "app", Dir: "."}} })
}
