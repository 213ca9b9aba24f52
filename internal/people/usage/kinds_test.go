package usage_test

import (
	"testing"

	"parley/internal/domain/event"
	"parley/internal/domain/money"
	"parley/internal/gateway/model"
	"parley/internal/people/usage"
)

func TestMODEL5EachKindOfProviderHasPrices(t *testing.T) {
	own := usage.Prices{"qwen": {}, "eu-deployment": {Input: 2.2, Output: 11}}
	names := map[string]string{"claude-opus-5-6": "qwen", "gpt-6.1-sol": "eu-deployment", "gpt-6-luna": "unpriced"}
	regional, searched := model.Terms{Regional: true}, model.Terms{Searches: 3}
	for _, want := range []struct {
		kind   model.Kind
		models map[string]string
		name   string
		terms  model.Terms
		// cost is for 1000 tokens of input and 100 of output.
		cost     money.Money
		unpriced bool
	}{
		{kind: model.KindBedrock, name: "claude-opus-5-6", cost: 6000},
		{kind: model.KindBedrock, name: "claude-opus-5-6", terms: regional, cost: 6600},
		{kind: model.KindVertex, name: "claude-haiku-4-5-20251001", terms: regional, cost: 1650},
		{kind: model.KindVertex, name: "claude-sonnet-4-20250514", terms: regional, cost: 4500},
		{kind: model.KindFoundry, name: "claude-opus-5-6", terms: searched, cost: 36_000},
		{kind: model.KindAzure, name: "gpt-6.1-sol", cost: 3000},
		{kind: model.KindAzure, models: names, name: "gpt-6.1-sol-2026-09-01", cost: 3300},
		{kind: model.KindAzure, models: names, name: "gpt-6-luna", cost: 150},
		{kind: model.KindAnthropic, name: "gpt-6.1-sol", cost: 3000},
		{kind: model.KindChat, name: "qwen", cost: 0},
		{kind: model.KindChat, models: names, name: "claude-opus-5-6", cost: 0},

		{kind: model.KindBedrock, name: "novel", cost: 22_500, unpriced: true},
		{kind: model.KindVertex, name: "novel", cost: 22_500, unpriced: true},
		{kind: model.KindFoundry, name: "novel", cost: 22_500, unpriced: true},
		{kind: model.KindAzure, name: "novel", cost: 48_000, unpriced: true},
		{kind: model.KindChat, name: "novel", cost: 48_000, unpriced: true},
		{kind: model.KindChat, name: "", cost: 48_000, unpriced: true},
	} {
		provider := model.Settings{Provider: "named", Kind: want.kind, Models: want.models}
		call := model.Call{Model: want.name, Tokens: event.Tokens{Input: 1000, Output: 100}, Terms: want.terms}
		if cost, known := own.Cost(provider, call); cost != want.cost || known == want.unpriced {
			t.Errorf("%+v: got %d, known: %t", want, cost, known)
		}
	}
}

func TestMODEL5ASearchCostsWhatClaudeCodeReports(t *testing.T) {
	t.Parallel()
	c := startClaude(t)
	const searched = `"input_tokens":1000,"output_tokens":500,"server_tool_use":{"web_search_requests":3}`
	for _, terms := range []string{``, `,"inference_geo":"us"`, `,"speed":"fast"`} {
		dollars, calls := c.turn("default", `{`+searched+terms+`}`)
		c.wantCost(dollars, calls)
		if calls[0].Terms.Searches != 3 {
			t.Errorf("the gateway counted %+v", calls[0].Terms)
		}
	}
}
