package config_test

import (
	"strings"
	"testing"

	"parley/internal/app/config"
	"parley/internal/domain/event"
	"parley/internal/domain/money"
	"parley/internal/gateway/model"
)

func TestLIFE5AnOwnersPricesStateOrInheritSurcharges(t *testing.T) {
	c, err := config.Load(save(t, t.TempDir()+"/parley.yaml", `prices:
  plain: {input: 3, output: 15}
  gpt-6-sol: {input: 1, output: 4}
  full:
    input: 3
    output: 15
    cache_write: 4
    cache_write_1h: 7
    long_context: {above: 1000, input_times: 2, output_times: 1.5}
    service_times: {fast: 2.5x, flex: 0.5}
`), getenv)
	if err != nil {
		t.Fatal(err)
	}
	short := event.Tokens{Input: 1000, Output: 100}
	long := event.Tokens{Input: 200_000, CacheRead: 100_000, Output: 100}
	written := event.Tokens{CacheWrite: 100}
	fast := model.Terms{Service: model.Fast}
	for _, want := range []struct {
		model  string
		tokens event.Tokens
		terms  model.Terms
		cost   money.Money
	}{
		{"plain", long, fast, 900_000 + 1500},
		{"plain", written, model.Terms{HourWrites: 40}, 60*3 + 40*6},
		{"gpt-6-sol", long, fast, (300_000*2 + 400*1.5) * 2},
		{"full", short, model.Terms{}, 4500},
		{"full", short, fast, 4500 * 2.5},
		{"full", short, model.Terms{Service: model.Flex}, 4500 / 2},
		{"full", long, model.Terms{}, 900_000*2 + 1500*1.5},
		{"full", written, model.Terms{HourWrites: 40}, 60*4 + 40*7},
		{"full", written, model.Terms{HourWrites: 9999}, 100 * 7},
	} {
		call := model.Call{Model: want.model, Tokens: want.tokens, Terms: want.terms}
		got, known := c.Prices.Cost(model.Settings{Provider: model.OpenAI}, call)
		if got != want.cost || !known {
			t.Errorf("%+v: got %d, known: %t", want, got, known)
		}
	}
}

func TestLIFE5ABadSurchargeIsRefusedWithItsCause(t *testing.T) {
	for surcharge, cause := range map[string]string{
		"long_context: {input_times: 2}": "give above",
		"service_times: {fast: 0}":       "is not a factor",
		"service_times: {fast: NaN}":     "is not a factor",
	} {
		text := "prices: {m: {input: 1, output: 1, " + surcharge + "}}"
		_, err := config.Load(save(t, t.TempDir()+"/parley.yaml", text), getenv)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", surcharge, err)
		}
	}
}
