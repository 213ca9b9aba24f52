package acp_test

import (
	"testing"

	"go.uber.org/goleak"

	"parley/internal/gateway/model"
	"parley/internal/runtime/acp"
	"parley/test/runtimetest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) {
	t.Parallel()
	runtimetest.Run(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)), model.Anthropic,
		runtimetest.Steering, runtimetest.Retraction, runtimetest.Causes, runtimetest.Questions, runtimetest.Reasons)
}

func TestASK2OpenCodeLosesNoPermissionToAnIdleConnection(t *testing.T) {
	t.Parallel()
	runtimetest.OpenCodeKeepsItsConnections(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)))
}

func TestPAGE5OpenCodeReadsAFastOutputToItsEnd(t *testing.T) {
	t.Parallel()
	runtimetest.OpenCodeReadsOutputToItsEnd(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)))
}
