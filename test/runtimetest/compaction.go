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
