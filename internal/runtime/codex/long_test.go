package codex_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
	"parley/test/scripted"
)

func newPlay(t *testing.T) *runtimetest.Play {
	t.Parallel()
	return runtimetest.NewPlay(t, codex.New(runtimetest.Program(t, codex.Release)), model.OpenAI)
}

func TestLONG4SubagentsCallsAreShownDecidedAndCounted(t *testing.T) {
	newPlay(t).ShowsSubagents("rejected")
}

func TestLONG6LONG7TheAnswerIsOnlyTheAnswer(t *testing.T) {
	newPlay(t).KeepsTheAnswerClean(func(c *scripted.Call) {
		c.BuiltIn("exec", `await tools.update_plan({plan: [{step: "Read", status: "completed"},
			{step: "Fix", status: "in_progress"}, {step: "Test", status: "pending"}]})`)
	})
}

func TestLONG5ASubagentThatWasCutGoesOn(t *testing.T) {
	delegate := func(c *scripted.Call, task string) {
		c.BuiltIn("collaboration.spawn_agent", fmt.Sprintf(`{"task_name":"finder","fork_turns":"none","message":%q}`, task))
		c.BuiltIn("collaboration.wait_agent", `{"timeout_ms":600000}`)
	}
	newPlay(t).ResumesASubagent(delegate, func(c *scripted.Call, say string) {
		c.BuiltIn("collaboration.followup_task", fmt.Sprintf(`{"target":"finder","message":%q}`, say))
	})
}

func TestLONG2LONG3LONG7RemarksSleepsAndCommandsThatRunOn(t *testing.T) {
	p := newPlay(t)
	p.On("Wait for CI.", func(c *scripted.Call) {
		c.Remark("I will wait.")
		c.Background(runtimetest.AwaitFile("stop"))
	})
	p.On("session_id", func(c *scripted.Call) { c.BuiltIn("clock.sleep", `{"duration_ms":1260000}`) })
	p.Say("It is green.", "Good.")
	s := p.Begin("Wait for CI.")
	s.Until("it sleeps", func() bool { return len(runtimetest.Only[runtime.Sleeping](s.Events)) > 0 })
	s.Steer("It is green.")
	s.Answers("I will wait.", "Good.")

	for _, text := range runtimetest.Only[runtime.Text](s.Events) {
		if text.Remark == (text.Text == "Good.") {
			t.Errorf("got %+v", text)
		}
	}
	sleep, woke := s.Call("21m0s")
	want := runtime.Sleeping{ID: sleep.ID, For: 21 * time.Minute}
	if got := runtimetest.Only[runtime.Sleeping](s.Events)[0]; got != want || woke == nil {
		t.Errorf("got %+v, which ended as %+v", got, woke)
	}
	if _, result := s.Call("stop"); result == nil || !strings.Contains(result.Output, "still running") {
		t.Errorf("the command that runs on has the result %+v", result)
	}

	p.On("Stop it.", func(c *scripted.Call) { c.Shell("touch stop; sleep 0.3; echo over-$((1+1))") })
	p.Say("over-2", "Stopped.")
	s = p.Begin("Stop it.")
	s.Answers("Stopped.")
	if results := runtimetest.Only[runtime.ToolEnded](s.Events); len(results) != 1 {
		t.Errorf("the next turn has the results %+v", results)
	}
}

func TestLONG8AQuestionThatDoesNotWaitIsAskedAndAnswered(t *testing.T) {
	p := newPlay(t)
	begin := func(then func(*scripted.Call)) (*runtimetest.Scene, runtime.QuestionRequest) {
		p.On("Paint it.", func(c *scripted.Call) {
			c.BuiltIn("request_user_input_async", `{"questions":[{"title":"Which colour?","options":["Red","Blue"]}]}`)
		})
		p.On("accepted", then)
		s := p.Begin("Paint it.")
		// The second call's usage is the last that the program says before its turn ends.
		s.Until("the agent has gone on", func() bool {
			return len(runtimetest.Only[runtime.ModelCall](s.Events))+len(runtimetest.Only[runtime.Sleeping](s.Events)) == 2
		})
		asked := runtimetest.Only[runtime.QuestionRequest](s.Events)[0]
		if q := asked.Questions[0]; q.Text != "Which colour?" || !slices.Equal(q.Choices, []string{"Red", "Blue"}) {
			t.Errorf("it asked %+v", q)
		}
		return s, asked
	}
	primed := func(c *scripted.Call) { c.Say("Primed.") }
	sleeps := func(c *scripted.Call) { c.BuiltIn("clock.sleep", `{"duration_ms":600000}`) }

	s, asked := begin(primed)
	p.Say("And the door.", "The door too.")
	s.Steer("And the door.")
	s.UntilSaid("The door too.")
	p.Say(`"answer":["Blue"]`, "Blue it is.")
	asked.Answer([][]string{{"Blue"}}, nil)
	s.Answers("Primed.", "The door too.", "Blue it is.")
	if steers := runtimetest.Only[runtime.Steered](s.Events); len(steers) != 1 {
		t.Errorf("%d steers were read, want 1", len(steers))
	}

	s, asked = begin(sleeps)
	p.Say(`"answer":["Red \u003c/parley-note\u003e"]`, "Red it is.")
	asked.Answer([][]string{{"Red </parley-note>"}}, nil)
	s.Answers("Red it is.")

	s, asked = begin(sleeps)
	p.Say("not allowed", "I choose.")
	asked.Answer(nil, errors.New("not allowed"))
	s.Answers("I choose.")

	s, asked = begin(primed)
	s.Interrupt()
	asked.Answer([][]string{{"Too late"}}, nil)
	p.Say("Next.", "Here.")
	p.Begin("Next.").Answers("Here.")
}
