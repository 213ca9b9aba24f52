package scenario

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/pipeline/trigger"
)

func TestLIFE4AWarmConversationKeepsItsConfiguration(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say a}")
		w.settings.Instructions, w.settings.Network = "Be terse.", []string{"new.example"}
		w.reload()
		// The host that was taken away is refused at once, and the one that was added is not allowed yet.
		w.wantText(w.answer(ana, root, "{fetch old.example}{fetch new.example}"), "refused old.example",
			"refused new.example")
		if w.agent.starts != 1 || strings.Contains(w.agent.instructions, "terse") {
			w.Error("the warm conversation was changed")
		}
		w.pass(10 * time.Second)
		w.reply(ana, root, "{say b}")
		if !strings.Contains(w.agent.instructions, "terse") {
			w.Error("the change did not arrive at the resume")
		}
	}, briefly, func(w *world) { w.settings.Network = []string{"old.example"} })
}

func TestLIFE4ATighterAllowHoldsForWaitingMessagesToo(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 5s}{say a}")
		w.reply(ben, root, "{say b}")
		w.settings.Allow = route.Allow{People: []chat.PersonID{ana}}
		w.reload()
		w.pass(5 * time.Second)
		w.wantText(strings.Join(screen(w.echo, root), "|"), "no longer answers its sender")
		w.wantPrompts(1)
	})
}

func TestLIFE4ADisabledAgentStopsAtTheTurnsEnd(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{say idle}")
		root := w.ask("{wait 5s}{say finished}")
		w.settings.Disabled = true
		w.reload()
		refused := w.reply(ana, root, "{say never}")
		w.pass(5 * time.Second)
		w.want(root, "Worked for 5s|finished", "echo is switched off. Its owner can switch it on again.")
		w.wantWhy(refused, route.Disabled)
		_, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "hi"})
		if err == nil || w.agent.open != 0 {
			w.Errorf("the API got %v, and %d processes run", err, w.agent.open)
		}
		w.settings.Disabled = false
		w.reload()
		w.wantAnswer(ana, root, "{say back}", "back")
	})
}

func TestLIFE7AnAgentThatIsNotInteractiveTakesNoFollowUp(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 2s}{say once}")
		w.reply(ana, root, w.echo.Mention()+" {say twice}")
		w.reply(ana, root, "people talk on")
		w.want(root, "This conversation takes no follow-up. Start a new one.", "once")
		first, _ := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "{say once}"})
		_, err := w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: first.ID, Text: "more"})
		w.pass(time.Second)
		if !strings.Contains(fmt.Sprint(err), "no follow-up") || w.agent.open != 0 {
			w.Errorf("the API got %v, and %d processes run", err, w.agent.open)
		}
		w.wantPrompts(2)
		w.wantAnswer(ana, w.ask("{fail}"), "{say again}", "again")
	}, func(w *world) { w.settings.OneShot = true })
}

func schedule(spec string, run agent.Run) func(*world) {
	times, _ := cron.ParseStandard(spec)
	return func(w *world) {
		w.settings.Schedules = append(w.settings.Schedules,
			agent.Schedule{Cron: spec, Zone: time.UTC, Times: times, Run: run})
	}
}

// The bubble's clock starts at midnight.
func TestLIFE7ATickFiresOnceInAFreshConversation(t *testing.T) {
	scenario(t, func(w *world) {
		// A second node follows the same schedule.
		other := &trigger.Triggers{Store: w.node.Store, Agents: w.node.Ops.Agents, Log: w.node.Log}
		ctx, cancel := context.WithCancel(w.Context())
		go func() {
			for ctx.Err() == nil {
				_ = other.FollowSchedules(ctx, trigger.FollowJob{}) // it logs its errors
				select {
				case <-time.After(time.Second):
				case <-ctx.Done():
				}
			}
		}()
		w.pass(135 * time.Second)
		cancel()
		w.restart()
		w.wantPrompts(2)
		w.wantPrompt(`from="trigger"`, "{list}")
		run := w.newest()
		root := message{Channel: general, TS: regexp.MustCompile(`.*/p(\d+)(\d{6})$`).ReplaceAllString(run.Link, "$1.$2")}
		w.reply(ana, root, w.echo.Mention()+" {say more}")
		w.wantText(strings.Join(screen(w.echo, root), "|"), "Files: .", "Wrote.|more")

		// Of the ticks that it was down for, only the newest is made up.
		w.stop()
		w.pass(20 * time.Minute)
		w.start()
		w.pass(2 * time.Second)
		w.wantPrompts(4)
	}, schedule("1-9 0 * * *", agent.Run{Text: "{list}{write a}", Channel: "#general"}))
}

func TestLIFE7ATickThatIsLongPastOrBeforeTheFirstStartIsSkipped(t *testing.T) {
	scenario(t, func(w *world) {
		w.stop()
		w.pass(26 * time.Hour)
		w.start()
		w.wantPrompts(0)
		w.stop()
		w.pass(22*time.Hour + 30*time.Minute)
		w.start()
		w.wantPrompts(1)
		if run := w.newest(); run.Surface != chat.API || run.Place != "trigger" || run.Turn != "answered" {
			w.Errorf("got %+v", run)
		}
	}, schedule("@daily", agent.Run{Text: "{say report}"}))
}
