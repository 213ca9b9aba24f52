package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/pipeline/inbox"
	"parley/test/connectortest"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	"parley/test/slacktest"
)

// The payloads here are composed by the fakes.

func (w *world) edit(m message, text string) {
	w.Edit(m, text)
	w.pass(1500 * time.Millisecond)
}

func (w *world) remove(m message) {
	w.Delete(m)
	w.pass(3 * time.Second)
}

func queues(w *world) { w.settings.OnMessage = route.Queue }

func (w *world) wantNeverGiven(text string, afterPrompts int) {
	w.Helper()
	for _, prompt := range w.agent.allPrompts()[afterPrompts:] {
		if strings.Contains(prompt, text) {
			w.Errorf("the agent was given %q in\n%s", text, prompt)
		}
	}
}

func TestEDIT1AWaitingMessageIsGivenAsItWasLastEdited(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 1m}{say one}")
		waiting := w.reply(ana, root, "{say typo}")
		w.edit(waiting, "{say nearly}")
		w.edit(waiting, "{say right}")
		w.wantText(w.wantWhy(waiting, route.OwnThread), "It is waiting", "echo gets the edited text")
		w.pass(time.Minute)
		w.wantPrompts(2)
		w.wantPrompt("{say right}", "!typo", "!nearly", "!has edited")
		if got := screen(w.echo, root); !slices.Contains(got, "right") {
			w.Errorf("the thread shows %q", got)
		}
	}, queues)
}

func TestEDIT1AnEditWhileTheAgentStartsReplacesTheText(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say typo}")
		w.edit(root, w.echo.Mention()+" {say right}")
		w.pass(20 * time.Second)
		w.wantPrompts(1)
		w.wantPrompt("{say right}", "!typo")
		w.want(root, "Worked for 10s|right")
	}, func(w *world) { w.agent.startsIn = 10 * time.Second })
}

func TestEDIT2ARunningTurnIsSteeredAndAnswersOnce(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{tool 20s}")
		w.edit(root, w.echo.Mention()+" {say on staging}")
		w.wantPrompt("has edited a message", `from="ana"`, "{say on staging}")
		w.pass(time.Minute)
		w.wantPrompts(2)
		w.want(root, "Worked for 20s · shell|on staging")
		w.wantText(w.wantWhy(root, route.Mentioned), "It was answered.", "was passed to echo")
	})
}

func TestEDIT2ALinkThatAnEditAddsIsRead(t *testing.T) {
	scenario(t, func(w *world) {
		linked := w.say(ben, slacktest.Help, "the disk is full")
		root := w.ask("{tool 20s}")
		w.edit(root, w.echo.Mention()+" see <"+linked.Link()+">")
		w.wantPrompt("the disk is full", "has edited a message")
	})
}

func TestEDIT2AnAgentThatCannotBeSteeredAnswersAgainInTheSameTurn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say for production}{wait 20s}")
		w.edit(root, w.echo.Mention()+" {say nearly}")
		w.edit(root, w.echo.Mention()+" {say for staging}")
		w.wantPrompts(1)
		w.pass(time.Minute)
		w.wantPrompts(2)
		w.wantPrompt("{say for staging}", "was taken back", "!nearly")
		w.want(root, "Worked for 20s|for staging")
	}, func(w *world) { w.agent.steering = refusesSteers })
}

func TestEDIT2AnEditThatTheAgentFinishedWithoutIsNotLost(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say for production}{wait 20s}")
		w.edit(root, w.echo.Mention()+" {say for staging}")
		w.pass(time.Minute)
		w.wantPrompt("{say for staging}", "was taken back")
		w.want(root, "Worked for 20s|for staging")
	}, func(w *world) { w.agent.steering = dropsSteers })
}

func TestEDIT2WhatWasSaidBeforeASteeredEditIsTakenBack(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say for production}{wait 20s}")
		w.edit(root, w.echo.Mention()+" {say for staging}")
		w.pass(time.Minute)
		w.want(root, "Worked for 20s|for staging")
	})
}

func TestEDIT2AnEditOutlastsAFailureThatIsRemedied(t *testing.T) {
	for name, orders := range map[string]string{
		"before it has done anything": "{wait 10s}{call refuse context_full 1}",
		"amid its work":               "{tool 10s}{call refuse context_full 1}",
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.ask("{say one}")
				asked := w.reply(ana, root, orders)
				w.edit(asked, "{say for staging}")
				w.pass(2 * time.Minute)
				w.wantPrompt("has edited a message", "{say for staging}")
				w.wantText(w.last(root).String(), "for staging")
			})
		})
	}
}

func TestEDIT2ATurnThatIsCutOffIsRecalledWithItsEdit(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{call}{tool 10m} on production")
		w.edit(root, w.echo.Mention()+" on staging")
		w.crash()
		w.start()
		w.pass(time.Minute)
		w.reply(ana, root, "continue")
		w.wantPrompt("<parley-post", "on staging", "!on production", "continue")
	})
}

func TestEDIT3AnEditThatAddsTheMentionIsAnsweredOnce(t *testing.T) {
	scenario(t, func(w *world) {
		root, asks := w.say(ana, general, "{say hello}"), w.echo.Mention()+" {say hello}"
		aside := w.reply(ben, root, "{say not for the agent}")
		w.pass(9 * time.Minute)
		w.edit(root, asks)
		w.want(root, "hello")
		w.edit(root, asks+" please")
		w.edit(root, "{say hello}")
		w.edit(root, asks)
		w.Redeliver(root)
		w.crash()
		w.start()
		w.pass(time.Minute)
		w.want(root, "hello")
		w.wantPrompts(1)
		w.wantWhy(aside, route.NotOwnThread)
		w.wantText(w.wantWhy(root, route.Mentioned), "It was answered.", "An edit added the mention",
			"ignored an edit because the message was no longer waiting")

		w.reply(ana, root, "{say the thread is mine}")
		w.want(root, "hello", "the thread is mine")
	})
}

func TestEDIT3TheAgentReadsTheRepliesFromBeforeTheEdit(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(ana, general, "why is it red?")
		w.reply(ben, root, "the disk is full")
		w.edit(root, w.echo.Mention()+" why is it red?")
		w.wantPrompt("<parley-context", "the disk is full")
		w.same(fmt.Sprint(strings.Count(w.agent.allPrompts()[0], "why is it red?")), "1")
	})
}

func TestEDIT3AnOldEditThatIsDeliveredAgainStartsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.discord.Rewrite(w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" !help"), dt.Mention+" !help me")
		w.pass(4 * time.Second)
		before := len(w.discord.In(root.ID))
		w.stop()
		w.pass(8 * 24 * time.Hour)
		w.start()
		w.must(w.node.Ops.Inbox.(*inbox.Inbox).Prune(w.Context()))
		w.pass(4 * time.Second)
		w.discord.Pin(root)
		w.pass(4 * time.Second)
		if after := w.discord.In(root.ID); len(after) != before {
			w.Errorf("the thread has %q", after[before].Text())
		}
	}, onDiscord)
}

func TestEDIT3AMentionThatWasAddedWhileParleyWasDownIsAnsweredOnce(t *testing.T) {
	scenario(t, func(w *world) {
		heard := w.say(ana, general, "{say heard}")
		w.stop()
		unheard := w.say(ana, general, "{say unheard}")
		w.edit(heard, w.echo.Mention()+" {say heard}")
		w.edit(unheard, w.echo.Mention()+" {say unheard}")
		for range 2 {
			w.restart()
			w.pass(10 * time.Minute)
			w.want(heard, "heard")
			w.want(unheard, "unheard")
		}
		w.wantPrompts(2)
	})
}

func TestEDIT3AMentionThatIsAddedGoesThroughAllow(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.say(slacktest.Guest, general, "{say hello}")
		w.edit(root, w.echo.Mention()+" {say hello}")
		w.edit(root, w.echo.Mention()+" {say hello} please")
		w.wantText(w.wantWhy(root, route.NotAllowed), "had been turned away")
		w.wantPrompts(0)
	})
}

func TestEDIT4WhySaysThatAnEditWasIgnored(t *testing.T) {
	scenario(t, func(w *world) {
		talk := w.say(ana, general, "lunch?")
		w.edit(talk, "dinner?")
		w.wantText(w.wantWhy(talk, route.NotMentioned), "echo ignored an edit because it adds no mention of echo.")
		w.pass(10 * time.Minute)
		w.edit(talk, w.echo.Mention()+" {say late}")
		late := "because it came over 10 minutes after the message"
		w.wantText(w.wantWhy(talk, route.NotMentioned), late)
		w.wantText(w.visitor("otto", account.Admin).get("/why?message="+talk.TS), late)
		w.wantPrompts(0)
	})
}

func TestEDIT4OnlyTheAuthorsOwnEditCounts(t *testing.T) {
	scenario(t, func(w *world) {
		repo := w.github
		issue := repo.Open(gh.Issue{By: gh.Ana, Body: "It fails."})
		comment := repo.Comment(issue, gh.Comment{By: gh.Ana, Body: "{say mine}"})
		w.pass(2 * time.Second)
		w.github.EditComment(gh.Ben, comment, "@echo {say in her name}")
		w.pass(5 * time.Second)
		w.wantPrompts(0)
		author := w.visitor("ana", account.Member)
		w.linkIdentity("ana", "github:1")
		all, err := w.node.Ops.Explainer.Why(w.Context(), author.by, fmt.Sprint("issuecomment-", comment))
		if err != nil || len(all) != 1 {
			w.Fatal(all, err)
		}
		w.wantText(all[0].Say, "not its author's own edit")

		w.github.EditComment(gh.Ana, comment, "@echo {wait 20s}{say mine}")
		w.pass(5 * time.Second)
		w.wantPrompt("{say mine}", "!in her name")
		w.github.EditComment(gh.Ben, comment, "@echo {say in her name}")
		w.pass(time.Minute)
		w.wantPrompts(1)
		if got := repo.Answers(issue); len(got) != 1 || !strings.Contains(got[0], "mine") {
			w.Errorf("the issue has %q", got)
		}

		doomed := repo.Comment(issue, gh.Comment{By: gh.Ana, Body: "@echo {wait 20s}{say too late}"})
		w.pass(5 * time.Second)
		w.github.DeleteComment(gh.Ana, doomed)
		w.pass(time.Minute)
		if got := repo.Answers(issue); len(got) != 1 {
			w.Errorf("the issue has %q", got)
		}
	}, onGitHub)
}

func TestEDIT4AnEditOfAnAnswerSteersNoTurnThatIsAnothersOwn(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		root := w.ask("{consult ask question=Which?}{wait 20s}{say done}")
		answer := w.reply(ben, root, "the blue one")
		w.edit(answer, "{use bank_balance}")
		w.pass(time.Minute)
		w.agent.with(func() { w.wantText(w.agent.results[0], "the blue one") })
		w.wantNeverGiven("{use bank_balance}", 0)
		w.wantText(w.wantWhy(answer, route.OwnThread), "someone else's turn")
	}, withBank(new(connectortest.Bank), connector.ByToken), operator("slack:"+ben))
}

func TestEDIT5AnEditNeverRunsACommandAgain(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		stop := w.reply(ana, root, "!stop")
		asked := w.reply(ana, root, "{tool 20s}{say two}")
		w.edit(stop, w.echo.Mention()+" !stop")
		w.edit(asked, "!new")
		w.pass(time.Minute)
		w.want(root, "one", "Nothing is running here.", "Worked for 20s · shell|two")
		w.wantPrompts(2)
		w.wantText(w.wantWhy(stop, route.Command), "ignored an edit because the message was a command")
		w.wantText(w.wantWhy(asked, route.OwnThread), "the edit would have made it one")
	})
}

func TestEDIT5AKeyThatAnEditPastesIsDiscarded(t *testing.T) {
	const key = "sk-ant-api03-pastedbyanedit0123456789abcdefghij"
	scenario(t, func(w *world) {
		root := w.say(ana, general, "talk")
		pasted := w.reply(ben, root, "a moment")
		w.edit(pasted, "my words")
		w.edit(root, w.echo.Mention()+" !connect "+key)
		w.wantText(w.told(ana).Plain(), "looks as if it holds a key")
		w.wantText(w.wantWhy(root, route.NotMentioned), "discarded an edit because it held a key")
		w.reply(ben, root, w.scout.Mention()+" {say hi}")
		w.wantPrompt("my words")
		w.wantNeverGiven("pastedbyanedit", 0)
		w.stop()
		w.wantNotStored("pastedbyanedit")
	})
}

func TestEDIT6ADeletedMessageThatWaitsIsWithdrawn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 30s}{say one}")
		regretted := w.reply(ana, root, "{say regretted}")
		w.reply(ana, root, "{say kept}")
		w.remove(regretted)
		w.pass(time.Minute)
		w.wantPrompts(2)
		w.wantPrompt("{say kept}", "!regretted")
		w.wantText(w.wantWhy(regretted, route.OwnThread), "withdrawn before its turn", "The message was deleted")
	}, queues)
}

func TestEDIT6ADeletedMessageWaitsForRoomNoLonger(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{wait 30s}")
		regretted := w.ask("{say regretted}")
		next := w.ask("{say next}")
		w.remove(regretted)
		w.pass(time.Minute)
		w.wantNeverGiven("regretted", 0)
		w.wantText(w.last(next).String(), "next")
	}, func(w *world) { w.maxRunning = 1 })
}

func TestEDIT7ATurnWhoseQuestionIsDeletedStopsAndLeavesNothing(t *testing.T) {
	for name, orders := range map[string]string{
		"before any post": "{wait 2s}{say late}",
		"under a note":    "{tool 2m}{say late}",
		"amid the answer": "{say early}{wait 2m}{say late}",
		"with a question": "{wonder}",
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.ask(orders)
				if name != "before any post" {
					w.pass(90 * time.Second)
				}
				posted := len(w.Calls("chat.postMessage"))
				w.remove(root)
				w.pass(5 * time.Minute)
				w.want(root)
				w.wantStatus(root, "")
				if top := w.echo.TopPosts(general); len(top) > 0 || len(w.Calls("chat.postMessage")) > posted {
					w.Errorf("after the deletion there are %q, and %d calls", top, len(w.Calls("chat.postMessage"))-posted)
				}
				w.wantText(w.wantWhy(root, route.Mentioned), `ended as "stopped"`, "The message was deleted")
			})
		})
	}
}

func TestEDIT7ATurnWithAnotherMessageGoesOn(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 10s}{say one}")
		w.reply(ana, root, "{wait 20s}{say two}")
		second := w.reply(ana, root, "and thanks")
		w.pass(15 * time.Second)
		w.wantPrompt("{say two}", "and thanks")
		w.remove(second)
		w.pass(time.Minute)
		w.wantText(w.last(root).String(), "two")
	}, queues)
}

func TestEDIT7AFinishedAnswerStays(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.remove(root)
		w.want(root, "one")
	})
}

func TestEDIT8ADeletedMessageIsNotGivenAgain(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		answered := w.reply(ana, root, "a secret plan {say two}")
		running := w.reply(ana, root, "a secret wish {tool 1m}")
		w.remove(running)
		w.remove(answered)
		w.reply(ana, root, "{say three}")
		w.wantPrompt("<parley-cut-off", "has been deleted")
		w.agent.with(func() { w.agent.forgets = true })
		w.restart()
		w.reply(ana, root, "{say four}")
		w.wantPrompt("<parley-transcript", "{say one}", "has been deleted", "{say three}")
		w.wantNeverGiven("a secret", 3)
	})
}

func TestEDIT8AnAgentThatRemembersADeletedMessageIsToldOnce(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		answered := w.reply(ana, root, "a secret plan {say two}")
		forgotten := w.reply(ana, root, "{say three}")
		w.remove(answered)
		w.reply(ana, root, "{say four}")
		w.wantPrompt("2 turn(s) ago from the sender with the id "+ana+" has been deleted", "!a secret")
		w.reply(ana, root, "{say five}")
		w.wantPrompt("!has been deleted")

		w.command(root, "!new")
		w.reply(ana, root, "{say six}")
		w.remove(forgotten)
		w.reply(ana, root, "{say seven}")
		w.wantPrompt("!has been deleted")
	})
}

func TestEDIT8ADeletionLeavesTheTurnsOtherMessagesStanding(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 20s}")
		w.reply(ana, root, "{say kept}")
		withdrawn := w.reply(ana, root, "{say withdrawn}")
		w.pass(time.Minute)
		w.remove(withdrawn)
		w.reply(ana, root, "{say next}")
		w.wantPrompt("has been deleted", "Their 1 other message(s) in that turn still hold")
	}, queues)
}

func TestEDIT8ChangesThatOvertakeTheirPostCount(t *testing.T) {
	scenario(t, func(w *world) {
		known := w.ask("{say one}")
		sink, now := w.node.Ops.Inbox.Sink(w.apps["echo"]), time.Now()
		thread := chat.Thread{Surface: "slack", Workspace: slacktest.Team, Channel: general, ID: known.TS}
		receive := func(kind chat.Kind, id, of chat.MessageID, after time.Duration, text string) {
			m := chat.Inbound{
				Address: chat.Address{Thread: thread}, Kind: kind, ID: id, Of: of, Sender: chat.Person{ID: ana},
				SentAt: now.Add(after), Text: text,
			}
			if kind == chat.Edited {
				m.PostedAt = now
			}
			if kind == chat.Deletion {
				m.Thread.ID, m.Sender = "", chat.Person{}
			}
			if err := sink.Receive(w.Context(), m); err != nil {
				w.Fatal(err)
			}
			w.pass(1500 * time.Millisecond)
		}
		receive(chat.Deletion, "a/deleted", "a", time.Second, "")
		receive(chat.Post, "a", "", 0, "{say deleted}")
		w.wantPrompts(1)

		receive(chat.Edited, "b/2", "b", 2*time.Second, "{wait 20s}{say newest}")
		receive(chat.Edited, "b/1", "b", time.Second, "{say older}")
		receive(chat.Post, "b", "", 0, "{say oldest}")
		w.pass(time.Minute)
		w.wantPrompts(2)
		w.want(known, "one", "Worked for 20s|newest")

		receive(chat.Post, "c", "", time.Minute, "{wait 20s}{say deleted}")
		receive(chat.Deletion, "c/deleted", "c", 2*time.Minute, "")
		w.pass(time.Minute)
		w.want(known, "one", "Worked for 20s|newest")
	})
}

func TestEDIT8ADeletedMessagesFileIsNotGivenAgain(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say one}")
		w.send(ana, root, "{say two}", slacktest.File{Name: "right.txt", Content: []byte("a")})
		wrong := w.Post(message{
			User: ana, Channel: general, ThreadTS: root.TS, Text: "{say three}",
			Files: []slacktest.File{w.Upload(slacktest.File{Name: "wrong.txt", Content: []byte("b")})},
		})
		w.pass(2 * time.Second)
		w.wantPrompt("wrong.txt")
		w.remove(wrong)
		w.reply(ana, root, "{say four}")
		w.wantPrompt("right.txt", "!wrong.txt")
	})
}
