package claude_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
)

func TestWAIT5OnAPlanTheProgramRetriesAndSaysWhy(t *testing.T) {
	t.Parallel()
	runtimetest.RetriesOnAPlan(t, claude.New(runtimetest.Program(t, claude.Release)), model.Anthropic)
}
