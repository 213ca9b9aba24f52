package codex_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
)

func TestSETUP1SETUP4SETUP8SETUP9TheTeamsSetUpComesAlong(t *testing.T) {
	t.Parallel()
	program := runtimetest.Program(t, codex.Release)
	runtimetest.RunProject(t, codex.New(program), runtimetest.Terminal{Program: program, Provider: model.OpenAI})
}
