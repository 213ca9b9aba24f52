package acp_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
	"parley/internal/runtime/acp"
	"parley/test/runtimetest"
)

func TestCLOUD8OpenCodeSpeaksChatCompletions(t *testing.T) {
	t.Parallel()
	via := runtimetest.Via{Kind: model.KindChat, Model: "Qwen/qwen3:8b", Adjust: func(s *model.Settings) {
		s.ContextWindow = 64_000
	}}
	calls, metered := runtimetest.Speaks(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)), via)
	limit := gjson.Get(calls[0].Body, "max_tokens").Int()
	if calls[0].Model != via.Model || metered[0].Model != via.Model || limit != 16_000 {
		t.Errorf("it asked %q for %d tokens, metered as %q", calls[0].Model, limit, metered[0].Model)
	}
}

func TestCLOUD8OpenCodeSpeaksToOpenAI(t *testing.T) {
	t.Parallel()
	via := runtimetest.Via{Kind: model.KindOpenAI, Command: `{{builtin bash {"command":"echo it works"} }}`}
	runtimetest.Speaks(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)), via)
}
