package claude_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
)

func TestFAULT1TheProgramsFailuresAreSortedAsTheGatewayWould(t *testing.T) {
	t.Parallel()
	runtimetest.SortsFailures(t, claude.New(runtimetest.Program(t, claude.Release)), model.Anthropic)
}
