package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/people/account"
	"parley/internal/runtime"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	tt "parley/test/teamstest"
)

// todoList reads steps that are parted by commas, each after ✓ if it is done or ▸ if it is under way.
func todoList(steps string) (list runtime.Todos) {
	for step := range strings.SplitSeq(steps, ",") {
		item := event.Todo{Text: strings.TrimLeft(step, "✓▸"), State: event.Pending}
		if strings.HasPrefix(step, "✓") {
			item.State = event.Completed
		} else if strings.HasPrefix(step, "▸") {
			item.State = event.InProgress
		}
		list.Items = append(list.Items, item)
	}
	return list
}

// longTask takes a minute, and changes its list and its remark halfway.
const longTask = " {todo ▸Read,Mend}{say Let me read it.}{tool 30s}" +
	"{todo ✓Read,▸Mend}{remark Mending.}{wait 2s}{subtool 28s}{todo ✓Read,✓Mend}{say Mended.}"

func TestSHOW12SHOW13SHOW14ALongTaskOnSlack(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(longTask)
		w.pass(2 * time.Second)
		w.want(root, "Working · 3s · 0 of 2 done · shell · now: make test [secret]|Let me read it.|▸ Read|○ Mend")
		w.pass(30 * time.Second)
		w.want(root, "Working · 33s · 1 of 2 done · shell, edit · now, in a subagent: old.txt|Mending.|✓ Read|▸ Mend")
		w.wantStatus(root, "is editing files")
		w.pass(30 * time.Second)
		w.want(root, "Worked for 1m00s · 2 of 2 done · shell, edit|Mended.")

		turn := w.transcript(w.newest().ID, 0).Turns[0]
		w.same(fmt.Sprint(turn.Text, turn.Remarks, turn.Todos, turn.Tools[0].Subagent, turn.Tools[1].Subagent),
			"Mended.[{Let me read it. 0} {Mending. 1}] [{Read completed} {Mend completed}] 0 1")
		page := w.visitor("vi", account.Owner).get("/threads/" + string(w.newest().ID))
		for _, piece := range []string{"✓ Mend", "Let me read it.", "make test", "Mending.", "subagent 1", "Mended."} {
			_, rest, found := strings.Cut(page[strings.Index(page, `class="todos"`)+1:], piece)
			if !found {
				w.Fatalf("the transcript has no %q in its place", piece)
			}
			page = rest
		}
	})
}

func TestSHOW12SHOW13AStreamGoesOnThroughRemarksAndTicks(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.streamed("{say Let me read it.}{wait 2s}{tool 4s}{todo ▸Read,Mend}{say Now to mend it.}{wait 2s}" +
			"{tool 4s}{todo ✓Read,▸Mend}{say Mended.}{wait 6s}")
		w.pass(14 * time.Second)
		w.wantStreaming(root, true)
		w.want(root, "Working · 15s · 1 of 2 done · shell ×2 — Now to mend it.|complete Read|in_progress Mend|"+
			"Let me read it.||Now to mend it.||Mended.")
		w.pass(5 * time.Second)
		w.want(root, "Worked for 18s · 1 of 2 done · shell ×2|Mended.")

		// A card cannot be taken out of a stream.
		root = w.ask("{todo Read,Mend}{wait 3s}{todo Read}{wait 1m}")
		w.wantStreaming(root, true)
		w.pass(5 * time.Second)
		w.wantStreaming(root, false)
		w.same(w.last(root).Progress(), "○ Read")
	})
}

func TestSHOW12SHOW13ALongTaskOnTheOtherSurfaces(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		room := ana.dm()
		ana.say(room, longTask, 0)
		teams := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+longTask)
		discord := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+longTask).ID
		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo" + longTask})
		session := w.linear.Begin(lt.Ana, "issue", longTask)
		w.pass(40 * time.Second)
		for _, shown := range []string{w.inTeams(teams), w.inDiscord(discord), ana.get(room)} {
			w.wantText(shown, "1 of 2 done", "in a subagent", "Mending.", "✓ Read", "▸ Mend")
		}
		w.same(w.linear.Plan(session), "completed Read\ninProgress Mend")
		thoughts := w.linear.On("issue")
		w.same(thoughts[len(thoughts)-1].Body, "Mending.\n\nThe agent is editing files…")

		w.pass(20 * time.Second)
		w.same(w.inGitHub(issue), "Mended.")
		w.same(w.inTeams(teams), "Mended. | <at>Someone</at> The answer is ready.")
		w.same(w.inDiscord(discord), "Mended. | <@"+dt.Ana+"> The answer is ready.")
		w.wantText(w.github.Answers(issue)[0], "2 of 2 done")
		w.same(w.inLinear("issue"), "response Mended.")
		w.same(w.linear.Plan(session), "completed Read\ncompleted Mend")
	}, onTeams, onDiscord, onGitHub, onLinear)
}

// Each fake fails the test for a message that is too long, or that would notify someone.
func TestSHOW12AListIsBoundedMaskedAndPlain(t *testing.T) {
	const loud = "<!channel> @everyone <@1400000000000000006> <at>Ana</at> ![x](https://example.com/x.png) <b>"
	scenario(t, func(w *world) {
		w.onWord("plan", func(s *fakeSession) {
			list := todoList(strings.Repeat("✓done,", 40) + "▸" + apiKey + strings.Repeat(",*"+loud+loud+loud, 500))
			s.events <- runtime.Text{Text: apiKey + strings.Repeat(loud, 50), Opens: true, Remark: true}
			s.events <- list
			s.events <- runtime.Text{Text: strings.Repeat("word ", 5000), Opens: true}
		})
		ana := w.visitor("ana", account.Member)
		room := ana.dm()
		ana.say(room, "plan")
		first, streamed := w.ask("plan"), w.ask("plan")
		teams := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" plan")
		discord := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" plan").ID
		session := w.linear.Begin(lt.Ana, "issue", "plan")
		w.pass(20 * time.Second)
		for _, shown := range []string{
			w.echo.Posts(first)[0].String(), w.echo.Posts(streamed)[0].String(), w.inTeams(teams), w.inDiscord(discord),
			ana.get(room),
		} {
			w.wantText(shown, "40 of 100 done", "39 earlier steps", "secret", "53 more steps")
			w.wantAbsent(shown, apiKey)
		}
		w.wantAbsent(ana.get(room), "<at>")
		w.wantText(w.linear.Plan(session), "inProgress [secret]")
		if size := len(w.echo.Posts(first)[0].Progress()); size > chat.MaxProgress {
			w.Errorf("the progress has %d bytes", size)
		}
	}, onTeams, onDiscord, onLinear)
}

func TestSHOW12AHeldTurnShowsItsThreadNoProgress(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(longTask)
		session := w.linear.Begin(lt.Ana, "issue", longTask)
		w.pass(2 * time.Minute)
		m := w.last(root)
		w.same(m.Body(), "Mended.")
		w.wantAbsent(fmt.Sprint(m, m.Earlier, w.linear.On("issue")), " Read\n", "read it", "Mending")
		w.same(w.linear.Plan(session), "")
	}, onLinear, func(w *world) { w.settings.HoldAlways = true })
}

func TestSHOW13NothingThatMattersIsLostAsARemark(t *testing.T) {
	long := strings.TrimSpace(strings.Repeat("It matters. ", 30))
	scenario(t, func(w *world) {
		for orders, answer := range map[string]string{
			"{say " + long + "}{tool 0s}{say Done.}":                    long + "\n\nDone.",
			"{say See https://example.com/pr}{tool 0s}{say Done.}":      "See https://example.com/pr\n\nDone.",
			"{say First.}{tool 0s}{say It is 42.}{tool 0s}":             "It is 42.",
			"{say " + long + "}{tool 0s}{say It is 42.}{todo ✓Count}":   long + "\n\nIt is 42.",
			"{say Planning.}{todo Count}{say It is 42.}":                "It is 42.",
			"{remark One.}{remark Two.}":                                "Two.",
			"{remark " + long + "}{say Done.}":                          "Done.",
			"{say It is}{subtool 0s}{say  42.}{subtool 0s}{say  Sure.}": "It is 42. Sure.",
			"{say Trying.}{tool 0s}{fail}":                              "Trying.",
			"{say Trying.}{tool 0s}{say Refused.}{retract}{fail}":       "Trying.",
		} {
			if got := w.transcript(w.startOverAPI(orders), 0).Turns[0].Text; got != answer {
				w.Errorf("%s: got %q, want %q", orders, got, answer)
			}
		}

		stopped := w.ask("{say First.}{tool 0s}{say Testing.}{tool 1h}")
		w.reply(ana, stopped, "!stop")
		w.same(w.said(stopped), "Testing.")
		lost := w.ask("{say First.}{tool 0s}{remark Testing.}{tool 1h}")
		w.crash()
		w.start()
		w.pass(time.Minute)
		w.same(w.said(lost), "Testing.")
	})
}

func TestSHOW3SHOW13ARemarkShowsWhetherOrNotMoreFollows(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{remark Reading the tests}{think 1m}{say Done.}")
		w.pass(400 * time.Millisecond)
		w.same(w.last(root).Progress(), "Reading the tests")
		w.pass(time.Minute)
		w.same(fmt.Sprint(w.transcript(w.newest().ID, 0).Turns[0].Remarks), "[{Reading the tests 0}]")
	})
}

func TestSHOW11SHOW13AResultThatAToolCallFollowsStillCounts(t *testing.T) {
	schema, _ := form.Read(`{"type":"object","required":["n"]}`)
	scenario(t, func(w *world) {
		turn := w.transcript(w.startOverAPI(`{say Counting.}{tool 0s}{json ("n":1)}{tool 0s}`), 0).Turns[0]
		w.same(turn.Text+" "+string(turn.Result), `{"n":1} {"n":1}`)
		w.wantPrompts(1)
	}, func(w *world) { w.settings.Output = schema })
}

func TestSHOW15AWaitForTheProviderShowsUntilItIsOver(t *testing.T) {
	scenario(t, func(w *world) {
		w.onWord("busy", func(s *fakeSession) {
			s.running.Go(func() { s.call("retryafter 60}} {{refuse overloaded 1") })
		})
		root := w.ask("busy")
		w.pass(8 * time.Second)
		w.want(root, "Waiting for the provider · 9s")
		w.wantStatus(root, "is waiting for the provider")
		page := "/threads/" + string(w.newest().ID)
		owner := w.visitor("vi", account.Owner)
		w.wantText(owner.get(page), "Waiting for the provider")
		w.pass(2 * time.Minute)
		w.wantText(w.last(root).Top(), "Working")
		w.wantStatus(root, "is thinking")
		w.wantAbsent(owner.get(page), "Waiting for")
	})
}
