package runtimetest

import (
	"strings"
	"sync/atomic"
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/test/scripted"
)

// fillingModel is a model that can report a full context. It follows no orders, since a compaction replays old prompts.
type fillingModel struct{ full atomic.Bool }

func (m *fillingModel) answer(c *scripted.Call) {
	if m.full.Swap(false) {
		c.Report(`{"input_tokens":2000000,"output_tokens":20,"total_tokens":2000020}`)
	}
	c.Say("Noted.")
}

// compact fills the context, and checks that the program has then dropped some of its history.
func (r *rig) compact(m *fillingModel) {
	r.Helper()
	answers := func() int { return strings.Count(r.lastRequest().From(scripted.Assistant), "Noted.") }
	for range 4 {
		r.ask("Go on.")
	}
	before := answers()
	m.full.Store(true)
	for range 3 {
		r.ask("Go on.")
	}
	if answers() >= before+3 {
		r.Fatal("the program did not compact its history")
	}
}

// KeepsInstructions checks that the model still has its instructions and the project's notes when a resumed
// session has compacted its history, whether or not the instructions changed at the resume.
func KeepsInstructions(t *testing.T, program runtime.Runtime, provider model.Provider) {
	var m fillingModel
	r := newScriptedRig(t, program, provider, m.answer)
	r.plant("AGENTS.md", "Project note gamma.")
	r.plant("CLAUDE.md", "Project note gamma.")
	r.start()
	r.ask("Hello.")
	for _, order := range []string{"Standing order alpha.", "Standing order beta."} {
		r.session.Close()
		r.spec.Instructions = order
		r.start()
		r.compact(&m)
		for _, kept := range []string{order, "Project note gamma."} {
			if !strings.Contains(r.lastRequest().Body, kept) {
				t.Fatalf("the model has lost %q", kept)
			}
		}
	}
	if strings.Contains(r.lastRequest().From(scripted.System), "Standing order alpha.") {
		t.Error("the model still has the instructions that were replaced")
	}
}

// KeepsLasting checks that the model has a prompt's lasting part after its history is compacted, although only an early
// prompt had it: by the end of a turn that calls a tool, and else in the next turn. No answer is given twice for that.
func KeepsLasting(t *testing.T, program runtime.Runtime, provider model.Provider) {
	const lasting = "<parley-remembered>\nWe use pnpm.\n</parley-remembered>"
	var m fillingModel
	r := newScriptedRig(t, program, provider, func(c *scripted.Call) {
		if strings.HasSuffix(strings.TrimSpace(c.Messages[len(c.Messages)-1].Text), "Use a tool.") {
			c.Shell("true")
			return
		}
		m.answer(c)
	})
	r.start()
	r.lasting = lasting
	r.ask(lasting)
	for _, prompts := range [][]string{{"Use a tool."}, {"Answer at once.", "Go on."}} {
		r.ask("An early word.")
		// Codex keeps as many of the newest prompts as fit 20,000 tokens.
		r.ask(strings.Repeat("Some filler. ", 8000))
		m.full.Store(true)
		r.ask("Fill the context.")
		for _, prompt := range prompts {
			r.want(prompt, "Noted.")
		}
		last := r.lastRequest().Body
		if strings.Contains(last, "An early word.") {
			t.Fatal("the program did not compact its history")
		}
		if !strings.Contains(last, "We use pnpm.") {
			t.Fatalf("the model lacks the lasting part after %q", prompts)
		}
	}
}
