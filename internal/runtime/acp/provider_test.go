package acp_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/acp"
	"parley/test/runtimetest"
)

func TestCLOUD8OpenCodeSpeaksToOpenAI(t *testing.T) {
	t.Parallel()
	via := runtimetest.Via{Kind: model.KindOpenAI, Command: `{{builtin bash {"command":"echo it works"} }}`}
	runtimetest.Speaks(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)), via)
}
