package runtimetest

import (
	"errors"
	"slices"
	"strings"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/test/scripted"
)

// ShowsSubagents checks that the calls of a subagent, and of its own subagent, are reported, decided and counted.
// refused is what a subagent reads of a call that was refused.
func (p *Play) ShowsSubagents(refused string) {
	p.On("Delegate.", func(c *scripted.Call) { c.Delegate("OUTER-TASK") })
	p.On("OUTER-TASK", func(c *scripted.Call) {
		c.Say("Words of a subagent.")
		c.Delegate("INNER-TASK")
	})
	p.On("INNER-TASK", func(c *scripted.Call) { c.Shell("rm victim; echo gone-$((1+1))") })
	p.Say("gone-2", "INNER-REPORT")
	p.Say("INNER-REPORT", "OUTER-REPORT")
	p.Say("OUTER-REPORT", "It is gone.")
	p.Plant("victim")
	s := p.Begin("Delegate.")
	s.Answers("It is gone.")

	agents := slices.DeleteFunc(slices.Clone(s.tools.Tools), func(t event.Tool) bool {
		return t.Name != runtime.SubagentTool
	})
	removal, result := s.Call("rm victim")
	if len(agents) != 2 || agents[0].Parent != "" || agents[1].Parent != agents[0].ID || removal.Parent != agents[1].ID {
		p.Fatalf("the calls are not nested: %+v", s.tools.Tools)
	}
	if result == nil || !strings.Contains(result.Output, "gone-2") || len(s.wants) != 1 {
		p.Errorf("the removal gave %+v, after the requests %+v", result, s.wants)
	}
	if report := agents[0].Result; report == nil || !strings.Contains(report.Output, "OUTER-REPORT") {
		p.Errorf("the subagent's call ended with %+v", report)
	}
	if len(s.calls) != 6 {
		p.Errorf("%d model calls were counted, want 6", len(s.calls))
	}

	p.refusal = errors.New("not today")
	defer func() { p.refusal = nil }()
	p.On("Again.", func(c *scripted.Call) { c.Delegate("REFUSED-TASK") })
	p.On("REFUSED-TASK", func(c *scripted.Call) { c.Shell("touch made") })
	p.Say(refused, "REFUSED-REPORT")
	p.Say("REFUSED-REPORT", "It could not.")
	p.Begin("Again.").Answers("It could not.")
	if p.exists("made") {
		p.Error("a subagent made a call that was refused")
	}
}

// KeepsTheAnswerClean checks that reasoning, refused text and a compaction's summary stay out of the answer, that
// parallel calls get their own results, and that the to-do list, which writeTodos sets, is no tool call.
func (p *Play) KeepsTheAnswerClean(writeTodos func(*scripted.Call)) {
	p.On("Work.", func(c *scripted.Call) {
		c.Think("PRIVATE-THOUGHT")
		writeTodos(c)
		c.Shell("sleep 0.2; echo slow-$((1+1))")
		c.Shell("echo quick-$((1+2)); exit 1")
	})
	p.On("slow-2", func(c *scripted.Call) {
		c.Say("REFUSED-WORDS")
		c.Decline("cyber")
	})
	p.On("", func(c *scripted.Call) {
		c.Report(`{"input_tokens":2000000,"output_tokens":20,"total_tokens":2000020}`)
		c.Shell("true")
	})
	p.Say("summary", "<summary>THE-SUMMARY</summary>")
	p.On("", func(c *scripted.Call) {
		if !strings.Contains(c.Body, "THE-SUMMARY") {
			p.Error("the program did not compact its history")
		}
		c.Say("Done.")
	})
	s := p.Begin("Work.")
	s.Answers("Done.")

	_, slow := s.Call("echo slow")
	_, quick := s.Call("echo quick")
	paired := strings.Contains(slow.Output, "slow-2") && !slow.Failed && strings.Contains(quick.Output, "quick-3")
	if !paired || !quick.Failed || len(s.tools.Tools) != 3 {
		p.Errorf("got %+v and %+v among %+v", slow, quick, s.tools.Tools)
	}
	want := []event.Todo{
		{Text: "Read", State: event.Completed}, {Text: "Fix", State: event.InProgress}, {Text: "Test", State: event.Pending},
	}
	if lists := Only[runtime.Todos](s.Events); len(lists) != 1 || !slices.Equal(lists[0].Items, want) {
		p.Errorf("the to-do lists are %+v", lists)
	}
}

// ResumesASubagent checks that a subagent that was cut goes on with what it knew. delegate starts one, and resume is
// how the agent then tells it to go on.
func (p *Play) ResumesASubagent(delegate, resume func(c *scripted.Call, words string)) {
	cut := make(chan struct{}, 1)
	p.On("Find it.", func(c *scripted.Call) { delegate(c, "SEARCH-TASK") })
	p.On("SEARCH-TASK", func(c *scripted.Call) { c.Shell("echo mar$((1+1))igold") })
	p.On("mar2igold", func(c *scripted.Call) {
		cut <- struct{}{}
		c.Wait(nil)
	})
	s := p.Begin("Find it.")
	s.Until("the subagent has found it", func() bool { return len(cut) > 0 })
	// Claude Code's subagent is moved to the background first, and the agent may hear of that before it is stopped.
	p.On("working in the background", func(c *scripted.Call) { c.Wait(nil) })
	s.Interrupt()
	p.Forget()

	woken := make(chan struct{})
	p.On("Continue.", func(c *scripted.Call) { resume(c, "GO-ON") })
	p.On("GO-ON", func(c *scripted.Call) {
		if !strings.Contains(c.Body, "mar2igold") {
			p.Error("the subagent has lost what it found")
		}
		c.Wait(woken)
		c.Shell("sleep 1; echo slept-$((1+1))")
	})
	p.Say("slept-2", "LATE-REPORT")
	p.Say("LATE-REPORT", "Found.")
	p.Say("", "Waiting.")
	s = p.Begin("Continue.")
	s.UntilSaid("Waiting.")
	close(woken)
	s.Answers("Waiting.", "Found.")
	if n := len(Only[runtime.Woken](s.Events)); n != 1 {
		p.Errorf("the agent was woken %d times, want 1", n)
	}
}
