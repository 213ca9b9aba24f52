package codex_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
	"parley/test/scripted"
)

func TestFAULT1TheProgramsFailuresAreSortedAsTheGatewayWould(t *testing.T) {
	t.Parallel()
	program := codex.New(runtimetest.Program(t, codex.Release))
	runtimetest.SortsFailures(t, program, model.OpenAI, scripted.Forbidden, scripted.TooLarge)
}
