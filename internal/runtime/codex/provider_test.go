package codex_test

import (
	"strings"
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/providertest"
	"parley/test/runtimetest"
)

func TestCLOUD8CodexSpeaksToADeploymentOnAzure(t *testing.T) {
	t.Parallel()
	via := runtimetest.Via{Kind: model.KindAzure, Model: "gpt-6.1-sol", Adjust: func(s *model.Settings) {
		s.APIVersion = providertest.APIVersion
		s.Models = map[string]string{"gpt-6.1-sol": "sol-prod"}
	}}
	calls, metered := runtimetest.Speaks(t, codex.New(runtimetest.Program(t, codex.Release)), via)
	if calls[0].Model != "sol-prod" || metered[0].Model != "gpt-6.1-sol" {
		t.Errorf("the model was sent as %q and metered as %q", calls[0].Model, metered[0].Model)
	}
	if !strings.Contains(calls[0].Body, `"store":false`) {
		t.Error("Azure is left to store the conversation")
	}
}

func TestCLOUD9TheProviderCompactsForCodex(t *testing.T) {
	t.Parallel()
	for _, kind := range []model.Kind{model.KindOpenAI, model.KindAzure} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			runtimetest.CompactsAtTheProvider(t, codex.New(runtimetest.Program(t, codex.Release)), kind)
		})
	}
}
