package claude_test

import (
	"strings"
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/providertest"
	"parley/test/runtimetest"
)

func TestCLOUD8ClaudeCodeSpeaksToEachCloud(t *testing.T) {
	t.Parallel()
	for kind, sent := range map[model.Kind]string{
		model.KindBedrock:   "eu.anthropic.claude-opus-5-5",
		providertest.Mantle: "anthropic.claude-opus-5-6",
		model.KindVertex:    "claude-opus-5-6",
		model.KindFoundry:   "claude-sonnet-5-6",
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			program := claude.New(runtimetest.Program(t, claude.Release))
			calls, metered := runtimetest.Speaks(t, program, runtimetest.Via{Kind: kind})
			if calls[0].Model != sent || metered[0].Model != sent[strings.Index(sent, "claude"):] {
				t.Errorf("the default model was sent as %q and metered as %q", calls[0].Model, metered[0].Model)
			}
		})
	}
}

func TestCLOUD5ClaudeCodeCanDoWithoutExperimentalBetas(t *testing.T) {
	t.Parallel()
	program := claude.New(runtimetest.Program(t, claude.Release))
	via := runtimetest.Via{Kind: model.KindAnthropic, Adjust: func(s *model.Settings) { s.NoBetas = true }}
	calls, _ := runtimetest.Speaks(t, program, via)
	betas := calls[0].Header.Get("Anthropic-Beta")
	if strings.Contains(betas, "context-management") || strings.Contains(calls[0].Body, `"context_management"`) {
		t.Errorf("the call has context management, and the betas %s", betas)
	}
}
