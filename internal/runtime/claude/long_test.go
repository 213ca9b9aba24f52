package claude_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

func newPlay(t *testing.T) *runtimetest.Play {
	t.Parallel()
	return runtimetest.NewPlay(t, claude.New(runtimetest.Program(t, claude.Release)), model.Anthropic)
}

// newest returns the last id in a request that follows the label.
func newest(c *scripted.Call, label string) string {
	told := c.From(scripted.System) + c.From(scripted.User) + c.From(scripted.Tool)
	found := regexp.MustCompile(label+`(\w+)`).FindAllStringSubmatch(told, -1)
	if len(found) == 0 {
		return "none"
	}
	return found[len(found)-1][1]
}

func TestLONG4SubagentsCallsAreShownDecidedAndCounted(t *testing.T) {
	newPlay(t).ShowsSubagents("not today")
}

func TestLONG6LONG7TheAnswerIsOnlyTheAnswer(t *testing.T) {
	newPlay(t).KeepsTheAnswerClean(func(c *scripted.Call) {
		c.BuiltIn("TodoWrite", `{"todos":[{"content":"Read","status":"completed","activeForm":"Reading"},
			{"content":"Fix","status":"in_progress","activeForm":"Fixing"},
			{"content":"Test","status":"pending","activeForm":"Testing"}]}`)
	})
}

func TestLONG5ASubagentThatWasCutGoesOn(t *testing.T) {
	newPlay(t).ResumesASubagent((*scripted.Call).Delegate, func(c *scripted.Call, say string) {
		c.BuiltIn("SendMessage", fmt.Sprintf(`{"to":%q,"message":%q,"summary":"Go on"}`, newest(c, "agentId: "), say))
	})
}

func TestLONG7TextThatTwoModelsRefusedIsTakenBack(t *testing.T) {
	p := newPlay(t)
	for _, words := range []string{"FIRST-REFUSED", "SECOND-REFUSED"} {
		p.On("", func(c *scripted.Call) {
			c.Remark("A passage.")
			c.Say(words)
			c.Decline("cyber")
		})
	}
	p.Say("", "From another model.")
	p.Begin("Work.").Answers("From another model.")
}

func TestLONG1LONG2ATurnWaitsForItsBackgroundCommandsButNotForAServer(t *testing.T) {
	p := newPlay(t)
	server := sandboxtest.NewSleep()
	reminded := make(chan struct{}, 1)
	p.On("Test it.", func(c *scripted.Call) {
		if !strings.Contains(c.Body, "max 7200000 for a foreground command") {
			t.Error("a command cannot run for 2 hours")
		}
		c.Background(runtimetest.AwaitFile("tested") + "; exit 3")
	})
	p.On("running in background", func(c *scripted.Call) { c.Background(fmt.Sprint("exec ", server)) })
	p.Say("running in background", "The tests are running.")
	p.On("still running", func(c *scripted.Call) {
		if !strings.Contains(c.New(scripted.User), fmt.Sprint(server)) {
			t.Error("the agent is not told what runs")
		}
		c.Say("I will stop the server.")
		c.BuiltIn("ToolSearch", `{"query":"select:TaskStop"}`)
		c.BuiltIn("TaskStop", fmt.Sprintf(`{"task_id":%q}`, newest(c, "with ID: ")))
	})
	p.On("Successfully stopped", func(c *scripted.Call) {
		c.Say("OK")
		reminded <- struct{}{}
	})
	p.Say("How is it going?", "Not done yet.")
	p.Say("exit code 3", "The tests fail.")
	s := p.Begin("Test it.")
	s.Until("the server is stopped", func() bool { return len(reminded) > 0 })
	s.Steer("How is it going?")
	s.UntilSaid("Not done yet.")
	if _, result := s.Call("tested"); result != nil {
		t.Errorf("a command that runs has the result %+v", result)
	}
	p.Plant("tested")
	s.Answers("The tests are running.", "Not done yet.", "The tests fail.")
	if _, result := s.Call("tested"); result == nil || !result.Failed || server.Running() {
		t.Errorf("the tests gave %+v, or the server runs on", result)
	}

	// A command that ends while the answer is being written is still heard of in the same turn.
	ended := make(chan struct{})
	p.On("Build it.", func(c *scripted.Call) { c.Background(runtimetest.AwaitFile("built")) })
	p.On("running in background", func(c *scripted.Call) {
		c.Say("Building.")
		c.Wait(ended)
	})
	p.Say("exit code 0", "Built.")
	s = p.Begin("Build it.")
	s.UntilSaid("Building.")
	p.Plant("built")
	s.Until("the command has ended", func() bool { return len(runtimetest.Only[runtime.ToolEnded](s.Events)) > 0 })
	close(ended)
	s.Answers("Building.", "Built.")

	p.Say("Thanks.", "You are welcome.")
	p.Begin("Thanks.").Answers("You are welcome.")
}

func TestLONG2AStopEndsAWaitForBackgroundWork(t *testing.T) {
	p := newPlay(t)
	watch := sandboxtest.NewSleep()
	reminded := make(chan struct{}, 1)
	p.On("Watch it.", func(c *scripted.Call) {
		c.BuiltIn("Monitor", fmt.Sprintf(`{"command":"%s","description":"A watch","timeout_ms":600000}`, watch))
		c.BuiltIn("SendMessage", `{"to":"another session","message":"Hello","summary":"Hello"}`)
	})
	p.Say("only to this conversation's own subagents", "Watching.")
	p.On("still running", func(c *scripted.Call) {
		c.Say("OK")
		reminded <- struct{}{}
	})
	s := p.Begin("Watch it.")
	s.Until("the agent waits", func() bool { return len(reminded) > 0 && watch.Running() })
	if asked := runtimetest.Only[runtime.PermissionRequest](s.Events); len(asked) != 1 || asked[0].Tool != event.Shell {
		t.Errorf("for a monitor it asked %+v", asked)
	}
	s.Interrupt()
	sandboxtest.Eventually(t, "the monitor has ended", func() bool { return !watch.Running() })
	p.Say("Next.", "Here.")
	p.Begin("Next.").Answers("Here.")
}
