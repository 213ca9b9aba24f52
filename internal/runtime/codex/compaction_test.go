package codex_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
)

func TestTURN7InstructionsSurviveCompactionAfterAResume(t *testing.T) {
	t.Parallel()
	program := codex.New(runtimetest.Program(t, codex.Release))
	runtimetest.KeepsInstructions(t, program, model.OpenAI)
}

func TestNOTE6NotesSurviveCompaction(t *testing.T) {
	t.Parallel()
	program := codex.New(runtimetest.Program(t, codex.Release))
	runtimetest.KeepsLasting(t, program, model.OpenAI)
}
