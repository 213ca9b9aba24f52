package acp_test

import (
	"strings"
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/acp"
	"parley/test/runtimetest"
)

func TestTURN7InstructionsSurviveCompactionAfterAResume(t *testing.T) {
	t.Parallel()
	program := acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease))
	runtimetest.KeepsInstructions(t, program, model.Anthropic)
}

func TestTURN7AProgramThatTakesNoFileIsToldItsInstructionsAgain(t *testing.T) {
	t.Parallel()
	program := acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease))
	for i, setting := range program.Env {
		program.Env[i] = strings.Replace(setting, `"{instructions}",`, "", 1)
	}
	runtimetest.KeepsInstructions(t, program, model.Anthropic)
}

func TestNOTE6NotesSurviveCompaction(t *testing.T) {
	t.Parallel()
	program := acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease))
	runtimetest.KeepsLasting(t, program, model.Anthropic)
}
