package claude_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
)

func TestMODEL7MODEL8MODEL9TheOptionsReachTheModel(t *testing.T) {
	t.Parallel()
	runtimetest.TakesOptions(t, claude.New(runtimetest.Program(t, claude.Release)), model.Anthropic)
}
