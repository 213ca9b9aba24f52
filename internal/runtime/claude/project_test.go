package claude_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
)

func TestSETUP1SETUP4SETUP8SETUP9TheTeamsSetUpComesAlong(t *testing.T) {
	t.Parallel()
	program := runtimetest.Program(t, claude.Release)
	runtimetest.RunProject(t, claude.New(program), runtimetest.Terminal{Program: program, Provider: model.Anthropic})
}
