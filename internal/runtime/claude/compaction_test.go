package claude_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
)

func TestTURN7InstructionsSurviveCompactionAfterAResume(t *testing.T) {
	t.Parallel()
	program := claude.New(runtimetest.Program(t, claude.Release))
	runtimetest.KeepsInstructions(t, program, model.Anthropic)
}

func TestNOTE6NotesSurviveCompaction(t *testing.T) {
	t.Parallel()
	program := claude.New(runtimetest.Program(t, claude.Release))
	runtimetest.KeepsLasting(t, program, model.Anthropic)
}
