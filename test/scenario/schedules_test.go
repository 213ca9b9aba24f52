package scenario

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/people/usage"
	schedules "parley/internal/pipeline/schedule"
	"parley/test/connectortest"
	"parley/test/slacktest"
)

// The bubble's clock starts on Saturday 1 January 2000, at midnight in UTC. Ana is in Berlin.

const (
	everyFive = "`*/5 * * * *` "
	// proposeReport has the agent propose a schedule for Monday mornings.
	proposeReport = "{consult schedule cron=0+9+*+*+1 task=(say+report)}"
)

var scheduleID = regexp.MustCompile(`(?:Set as schedule|!approve) (\w{8})`)

func (w *world) scheduleIn(text string) string {
	w.Helper()
	found := scheduleID.FindStringSubmatch(text)
	if found == nil {
		w.Fatalf("no schedule is in %q", text)
	}
	return found[1]
}

// setSchedule sends !schedule in a new thread, and confirms it.
func (w *world) setSchedule(user, channel, text string) (root message, id string) {
	w.Helper()
	root = w.say(user, channel, w.echo.Mention()+" !schedule "+text)
	w.click(user, w.card(root), "Set")
	return root, w.scheduleIn(w.card(root).Footer())
}

// history is a schedule's outcomes, oldest first.
func (w *world) history(id string) string {
	w.Helper()
	row, err := w.node.Store.GetUserSchedule(w.Context(), id)
	w.must(err)
	runs, _, err := schedules.History(w.Context(), w.node.Store.Queries, row, schedules.MaxHistory)
	w.must(err)
	var all string
	for _, run := range runs {
		all = schedules.Outcome(run) + " " + all
	}
	return strings.TrimSpace(all)
}

// skipTo lets time pass with the server down, which costs nothing.
func (w *world) skipTo(utc string) {
	at, err := time.Parse(time.DateTime, utc)
	w.must(err)
	w.stop()
	w.pass(time.Until(at))
	w.start()
}

func (w *world) runRoots(channel string, want int) []message {
	w.Helper()
	roots := w.echo.TopPosts(channel)
	if len(roots) != want {
		w.Fatalf("%d runs have begun, want %d: %q", len(roots), want, roots)
	}
	return roots
}

func (w *world) wantOnce(in message, text string) {
	w.Helper()
	if shown := strings.Join(screen(w.echo, in), "\n"); strings.Count(shown, text) != 1 {
		w.Errorf("the thread is to show %q once, and shows\n%s", text, shown)
	}
}

func TestPLAN1TheAgentProposesAScheduleAndOnlyItsSpeakerSetsIt(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(proposeReport + "{say Please confirm.}")
		card := w.card(root)
		w.wantText(card.String(), "Set this schedule?", "{say report}", "#general", "Europe/Berlin, which is",
			"Mon 3 Jan 2000, 09:00 CET; Mon 10 Jan 2000, 09:00 CET; Mon 17 Jan 2000, 09:00 CET")
		w.wantText(w.said(root), "Please confirm.")
		w.wantText(w.toolOutputs()[0], "not set until the speaker confirms")

		w.click(ben, card, "Set")
		w.wantText(w.told(ben).Plain(), "only they decide")
		w.reply(ana, root, "!approve")
		w.wantText(w.told(ana).Plain(), "To decide on that schedule, give its id: !approve ")
		w.wantText(w.command(root, "!schedules"), "There is no schedule here")
		w.restart()
		w.click(ana, card, "Set")
		w.click(ana, card, "Set")
		id := w.scheduleIn(w.card(root).Footer())
		w.wantText(w.command(root, "!schedules"), id+": {say report} · 0 9 * * 1, Europe/Berlin · as ana, in #general")

		declined := w.ask(proposeReport)
		w.click(ana, w.card(declined), "Don't set")
		w.wantText(w.card(declined).Footer(), "Not set")

		w.skipTo("2000-01-03 07:59:30")
		w.runRoots(general, 0)
		w.pass(40 * time.Second)
		run := w.runRoots(general, 1)[0]
		w.want(run, "ana's schedule "+id+": {say report}", "report")
		w.wantPrompt("schedule that ana has set", `from="Parley"`, "!Please confirm")
	}, operator("slack:"+ben), func(w *world) {
		w.settings.Policy = policy.Rules{{Tool: "schedule", Action: policy.Allow}}
	})
}

func TestPLAN1ATurnWithoutItsSpeakerProposesNothing(t *testing.T) {
	const refusal = "Only a person who is here can set a schedule."
	scenario(t, func(w *world) {
		w.alert(general, w.echo.Mention()+" "+proposeReport)
		w.wake(ops.Wake{Channel: "#general", Text: proposeReport}, "")
		root, id := w.setSchedule(ana, general, "@yearly "+proposeReport)
		w.command(root, "!schedules run "+id)
		w.onNews(proposeReport)
		w.ask("{consult look_again minutes=1 note=then}")
		w.pass(130 * time.Second)
		// The fifth is the trigger's.
		if got := strings.Join(w.toolOutputs(), "\n"); strings.Count(got, refusal) != 5 {
			w.Errorf("the tool said\n%s", got)
		}

		w.settings.HoldAlways = true
		w.reload()
		w.wantText(w.result(w.ask("{say held}"), "schedule cron=@daily task=x"), "only its speaker sees")
	}, namesBots(alerts), schedule("1 0 * * *", agent.Run{Text: proposeReport}))
}

func TestPLAN2TheConfirmationSaysWhichZoneIsUsed(t *testing.T) {
	scenario(t, func(w *world) {
		shown := func(user, text string) string {
			return w.card(w.say(user, general, w.echo.Mention()+" "+text)).String()
		}
		w.wantText(shown(ben, "!schedule 0 9 * * 1 report"), "UTC, since Parley does not know yours", "09:00 UTC")
		w.wantText(shown(ana, "`!schedule 0 9 * * 1 in asia/tokyo report`"), "Asia/Tokyo", "09:00 JST")
		w.wantText(shown(ana, "*!schedule* _/30 _ * * * report"), "01:30 CET; Sat 1 Jan 2000, 02:00 CET")
		w.wantText(shown(ana, "{consult schedule cron=@daily task=x timezone=America/Lima}"), "America/Lima")
	})
}

func TestPLAN3AScheduleFiresOnceOnEachDayThatTheClocksChange(t *testing.T) {
	scenario(t, func(w *world) {
		_, id := w.setSchedule(ana, general, "`30 2 * * *` {say report}")
		for i, step := range []struct {
			at   string
			runs int
		}{
			// 02:30 is skipped in March, and comes twice in October.
			{"2000-03-26 00:29:50", 0}, {"2000-03-26 01:29:50", 1}, {"2000-03-27 00:29:50", 2},
			{"2000-10-29 00:29:50", 3}, {"2000-10-29 01:29:50", 3}, {"2000-10-30 01:29:50", 4},
		} {
			w.skipTo(step.at)
			// Two more nodes look at the same rows every second.
			ctx, cancel := context.WithCancel(w.Context())
			for range 2 {
				other := *w.node.Ops.Schedules.Schedules
				go func() {
					for sleep(ctx, time.Second) {
						_ = other.Tick(ctx, schedules.TickJob{}) // it fails only when it is cancelled
					}
				}()
			}
			w.pass(20 * time.Second)
			cancel()
			if i%2 == 0 {
				w.crash()
				w.start()
			}
			w.runRoots(general, step.runs)
		}
		w.same(w.history(id), "answered answered answered answered")
		w.wantPrompts(4)
	})
}

func TestPLAN3ARunDoesNotPileUpOnTheOneBefore(t *testing.T) {
	scenario(t, func(w *world) {
		root, id := w.setSchedule(ana, general, everyFive+"{tool 7m}{say report}")
		w.pass(6 * time.Minute)
		w.wantText(w.command(root, "!schedules run "+id), "still going")
		w.pass(10 * time.Minute)
		w.same(w.history(id), "answered skipped running")
		w.wantText(w.command(root, "!schedules "+id), "01:10 CET: skipped, since the run before it was still going")
		w.runRoots(general, 2)
	})
}

func TestPLAN3ARunBeginsOnceAfterItsSurfaceIsBack(t *testing.T) {
	scenario(t, func(w *world) {
		_, id := w.setSchedule(ana, general, "`1 1 * * *` {say report}")
		w.FailFor(3*time.Minute, slacktest.Fault{Status: 503})
		w.pass(5 * time.Minute)
		w.runRoots(general, 1)
		w.same(w.history(id), "answered")
	})
}

func TestPLAN3AServerWithNothingSetAddsNoJob(t *testing.T) {
	scenario(t, func(w *world) {
		wantTicks := func(want int) {
			w.Helper()
			w.pass(3 * time.Minute)
			const query = "SELECT COUNT(*) > 0 FROM river_job WHERE kind = 'follow_user_schedules'"
			w.wantCount(w.dir+"/parley.db", query, want)
		}
		wantTicks(0)
		root, id := w.setSchedule(ana, general, "@yearly report")
		wantTicks(1)
		w.command(root, "!schedules pause "+id)
		wantTicks(0)
	})
}

func TestPLAN4BadInputIsRefusedWithItsLimit(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say hello}")
		for text, want := range map[string]string{
			"* * * * * x":                         "at 00:00 and again at 00:01. The limit is once every 5 minutes",
			"0,1 * * * * x":                       "The limit is once every 5 minutes",
			"0 0 30 2 * x":                        "never fires, since no such day comes. A schedule must fire within 5 years",
			"61 * * * * x":                        "minute (0-59)",
			"every Monday x":                      "five fields",
			"@daily":                              "has no task",
			"@daily !stop":                        "sends no command",
			"@daily PST x":                        "PST is not the name of a time zone",
			"@daily " + strings.Repeat("x", 2001): "2001 bytes, and the limit is 2000",
			"0" + strings.Repeat(",0", 100) + " 0 * * * x": "the limit is 200",
		} {
			w.wantText(w.command(root, "!schedule "+text), want)
		}
		w.wantText(w.result(root, "schedule cron=*/2+*+*+*+* task=x"), "The limit is once every 5 minutes")
		w.wantText(w.result(root, "schedule cron=@every+1s task=x"), "not a cron line")
		const one = "schedule cron=@yearly task=x"
		w.wantText(w.result(root, one, one, one, one, one, one), "The limit is 5 proposed schedules in a turn")

		late := w.ask("!schedule @yearly late")
		for range 20 {
			w.setSchedule(ana, general, "@yearly "+strings.Repeat("long ", 400))
		}
		w.click(ana, w.card(late), "Set")
		w.wantText(w.told(ana).Plain(), "The limit is 20 schedules for a person")
		w.wantText(w.answer(ben, root, "!schedule @daily x"), "The limit is 20 schedules in a channel")
		w.reply(ana, root, "!schedules")
		if listed := strings.Count(fmt.Sprint(screen(w.echo, root)), "@yearly, Europe/Berlin"); listed != 20 {
			w.Errorf("%d schedules are listed", listed)
		}
	})
}

func TestPLAN5ARunIsPaidByItsAuthorAndHasNoPersonalConnection(t *testing.T) {
	var office connectortest.Office
	scenario(t, func(w *world) {
		w.ask("hello")
		w.connect(ana)
		w.connectOffice(ana, "ana")
		root, id := w.setSchedule(ana, general, everyFive+"{call}{consult bank_count}{say report}")
		w.pass(5 * time.Minute)
		w.same(fmt.Sprint(w.keysUsed()), "["+ana+"]")
		w.wantText(w.said(w.runRoots(general, 1)[0]), "report")
		w.same(w.toolOutputs()[0], "there is no such tool")
		w.wantText(w.command(root, "!usage"), "$0.10 of $0.15")

		w.pass(10 * time.Minute)
		w.wantText(w.command(root, "!schedules "+id), "· $0.20", "answered · $0.10", "failed, since a budget was spent")
		w.command(root, "!disconnect fake")
		w.pass(5 * time.Minute)
		w.wantText(w.command(root, "!schedules "+id), "failed, since no login could pay for it")
	}, perPerson, priced, withOffice(&office, connector.ByToken), func(w *world) {
		w.settings.Budget = usage.Caps{PersonDay: 150_000}
	})
}

func TestPLAN5ARunHasTheAudienceThatItsChannelHasNow(t *testing.T) {
	scenario(t, func(w *world) {
		w.setSchedule(ana, general, "`10 1 * * *` {call}{say report}")
		w.Share(general)
		w.pass(10 * time.Minute)
		first, err := w.node.Store.FirstMessage(w.Context(), w.newest().ID)
		if err != nil || !first.V.Scheduled || !first.V.Public {
			w.Errorf("the run's message is %+v, %v", first.V, err)
		}
		listed := w.last(w.ask("!schedules")).Plain()
		w.wantText(listed, "last run: answered")
		w.wantAbsent(listed, "$")
	}, priced)
}

func TestPLAN6ThreeFailuresInARowPauseAScheduleAndItSaysSoOnce(t *testing.T) {
	scenario(t, func(w *world) {
		root, id := w.setSchedule(ana, general, everyFive+"{call}{call}{say report}")
		w.pass(10 * time.Minute)
		w.settings.MaxSteps = 100
		w.reload()
		w.pass(5 * time.Minute)
		oneStep(w)
		w.reload()
		w.pass(26 * time.Minute)
		w.same(w.history(id), "failed failed answered failed failed failed")
		w.wantOnce(root, "ana's schedule "+id+" is paused, since 3 runs in a row failed (the last because it reached the")

		// It makes nothing up, and counts from the start again.
		w.command(root, "!schedules resume "+id)
		w.pass(6 * time.Minute)
		w.runRoots(general, 7)
		w.wantText(w.command(root, "!schedules"), "next on")
	}, oneStep)
}

func TestPLAN6AScheduleIsPausedWhenItsAuthorLosesAccess(t *testing.T) {
	for cause, lose := range map[string]func(*world){
		"the agent no longer answers its author": func(w *world) {
			w.settings.Allow = route.Allow{People: []chat.PersonID{ben}}
			w.reload()
		},
		"its author can no longer read its place": func(w *world) { w.SetMembers(slacktest.Private, ben) },
		"its author's account was removed": func(w *world) {
			w.linkIdentity("ana", "slack:"+ana)
			_, err := w.node.Ops.People.RemoveUser(w.Context(), ops.Local, "ana")
			w.must(err)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			scenario(t, func(w *world) {
				root, id := w.setSchedule(ana, slacktest.Private, everyFive+"{say report}")
				w.pass(5 * time.Minute)
				lose(w)
				w.pass(11 * time.Minute)
				w.reply(ben, root, "!schedules run "+id)
				w.same(w.history(id), "answered skipped skipped")
				w.wantOnce(root, "is paused, since "+cause)
				w.wantPrompts(1)
			}, operator("slack:"+ben))
		})
	}
}

func TestPLAN6AScheduleInADMIsPausedWhenItsAuthorIsDeactivated(t *testing.T) {
	scenario(t, func(w *world) {
		root, _ := w.setSchedule(ana, w.echo.DM(ana), "`10 1 * * *` {say report}")
		w.Deactivate(ana)
		w.pass(10 * time.Minute)
		w.wantOnce(root, "is paused, since its author can no longer read its place")
		w.wantPrompts(0)
	}, func(w *world) { w.settings.Allow = route.Allow{Everyone: true} })
}

func TestPLAN7OnlyTheAuthorOrAnOperatorManagesAScheduleAndOnlyWhereTheyCanReadIt(t *testing.T) {
	scenario(t, func(w *world) {
		root, id := w.setSchedule(ana, general, everyFive+"{say report}")
		hiddenRoot, hidden := w.setSchedule(ana, slacktest.Private, "@yearly hush")
		for _, action := range schedules.Actions {
			w.wantText(w.answer(ben, root, fmt.Sprint("!schedules ", action, " ", id)), "Only its author or an operator")
			w.wantText(w.answer(slacktest.Cy, root, fmt.Sprint("!schedules ", action, " ", hidden)), "No schedule here")
		}
		w.wantAbsent(w.command(root, "!schedules"), "hush")
		w.wantText(w.answer(ben, hiddenRoot, "!schedules"), "hush")
		w.wantText(w.last(w.say(ana, w.echo.DM(ana), "!schedules")).Plain(), "hush", "report")
		w.wantText(w.last(w.say(ben, w.echo.DM(ben), "!schedules")).Plain(), "There is no schedule")

		w.wantText(w.answer(slacktest.Cy, root, "!schedules `"+strings.ToUpper(id)+"` Pause"), "is paused")
		w.pass(6 * time.Minute)
		w.wantText(w.command(root, "!schedules"), "paused, since op paused it")
		w.runRoots(general, 0)
		w.command(root, "!schedules run "+id)
		w.want(w.runRoots(general, 1)[0], "ana's schedule "+id+": {say report}", "report")
		w.command(root, "!schedules resume "+id)
		w.wantText(w.command(root, "!schedules remove "+id), "is removed")
		w.pass(6 * time.Minute)
		w.runRoots(general, 1)

		log, err := w.node.Ops.Audit(w.Context(), ops.Local, resource.AuditFilter{Action: "schedule"}, "", 50)
		w.must(err)
		entries := fmt.Sprint(log.Entries)
		w.wantText(entries, "set: */5 * * * * in Europe/Berlin", "paused, since op", "run by hand", "resumed")
		w.wantText(entries, "removed", hidden)
		w.wantAbsent(entries, "report", "hush", "@yearly", "private")
	}, operator("slack:"+slacktest.Cy))
}

func TestPLAN7TheConsoleAndTheAPIListAndManageSchedules(t *testing.T) {
	scenario(t, func(w *world) {
		author, member := w.visitor("ana", account.Member), w.visitor("max", account.Member)
		op := w.visitor("olga", account.Operator)
		w.linkIdentity("ana", "slack:"+ana)
		_, id := w.setSchedule(ana, general, "`0 9 * * 1` &lt;b&gt;x {call}{say report}")
		_, hidden := w.setSchedule(ana, slacktest.Private, "@yearly hush")
		page := "/schedules/" + id

		w.wantText(author.get("/schedules"), "hush", "&lt;b&gt;x", "Mon 3 Jan 2000, 09:00 CET", "Run now")
		w.wantAbsent(member.get("/schedules"), "hush", "Run now")
		w.wantAbsent(op.get("/schedules"), "hush")
		member.refused("Only its author or an operator", page, "do", "pause")
		op.refused("o schedule that you can see", "/schedules/"+hidden, "do", "remove")
		op.refused("one of pause, resume, run, remove", page, "do", "other")
		op.do(page, "do", "run")
		author.do(page, "do", "pause")
		w.wantText(member.get(page), "answered", "$0.10", "Run by olga", "ana paused it", "/threads/"+string(w.newest().ID))

		reader := w.script(resource.Grant{Name: "reader", Scopes: []resource.Scope{resource.Read}})
		listed := reader.call(200, "GET /v1/schedules", "")
		w.same(listed.Get("schedules.#.id").Raw+listed.Get("schedules.0.cost").Raw, `["`+id+`"]0.1`)
		reader.call(404, "GET /v1/schedules/"+hidden, "")
		reader.call(403, "POST /v1"+page+"/resume", "")
		admin := w.script(resource.Grant{Name: "admin", Scopes: resource.Scopes})
		admin.call(200, "POST /v1"+page+"/resume", "")
		admin.call(202, "POST /v1"+page+"/run", "")
		w.pass(2 * time.Second)
		one := admin.call(200, "GET /v1"+page, "")
		w.same(one.Get("runs.#.outcome").Raw+one.Get("next.0").Str, `["answered","answered"]2000-01-03T09:00:00+01:00`)
		admin.call(200, "POST /v1"+page+"/pause", "")
		admin.call(200, "DELETE /v1"+page, "")
		admin.call(404, "GET /v1"+page, "")
	}, priced)
}

func TestPLAN8AScheduleOutlastsItsThreadItsChannelsIDAndARestore(t *testing.T) {
	const group = "G0PLANS"
	scenario(t, func(w *world) {
		_, id := w.setSchedule(ana, group, everyFive+"{say report}")
		row, err := w.node.Store.GetUserSchedule(w.Context(), id)
		w.must(err)
		w.wantText(w.forget(row.ConversationID), "the task of schedule "+id)
		moved := w.MoveGroup(group)
		restore := w.backUp()
		w.pass(5*time.Minute + 10*time.Second)
		w.runRoots(moved, 1)

		restore()
		w.pass(time.Minute)
		w.runRoots(moved, 1)
		w.pass(4 * time.Minute)
		w.runRoots(moved, 2)
	}, func(w *world) { w.AddGroup(group) })
}

func TestLIFE7PLAN9AReplyUnderAResultBeginsAnOrdinaryConversation(t *testing.T) {
	const task = "{write report}{wait 20s}"
	for name, set := range map[string]func(*world){
		"a person's": func(w *world) { w.setSchedule(ana, general, "`1 1 * * *` "+task) },
		"the configuration's": func(w *world) {
			schedule("1 0 * * *", agent.Run{Text: task, Channel: "#general"})(w)
			w.reload()
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				set(w)
				w.pass(65 * time.Second)
				run := w.runRoots(general, 1)[0]
				// A reply does not cut the run short.
				w.reply(ana, run, "{say early}")
				w.pass(30 * time.Second)
				w.wantAbsent(fmt.Sprint(screen(w.echo, run)), "Interrupted")
				w.wantText(w.said(run), "Wrote.early")

				w.agent.with(func() { w.agent.forgets = true })
				w.restart()
				w.wantText(w.answer(ben, run, "{list}"), "Files: report.")
				w.wantPrompt("<parley-transcript>", "Wrote.", `from="ben"`)
				w.wantText(w.result(run, "look_again minutes=5 note=x"), "Will look again")
			})
		})
	}
}
