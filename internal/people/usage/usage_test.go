package usage

import (
	"testing"
	"time"

	"parley/internal/domain/event"
	"parley/internal/domain/money"
	"parley/internal/gateway/model"
)

func TestSHOW8Footer(t *testing.T) {
	now := time.Now()
	u := event.Usage{
		Model: ModelName("opus", "claude-opus-5-6"), Calls: 4, Context: 42_000, ContextSize: 200_000, Cost: 0.1234,
		Tokens: event.Tokens{Input: 3000, CacheRead: 44_000, Output: 1200},
		Allowances: []event.Allowance{
			{Minutes: 10080, Used: 0.3, ResetsAt: now.Add(60 * time.Hour)},
			{Minutes: 300, Used: 0.12, ResetsAt: now.Add(185 * time.Minute)},
		},
	}
	for after, want := range map[time.Duration]string{
		0:               "opus · 48k tok · ctx 21% · ⟳ 4 · 5h 12% ⏳3h05m · 7d 30% ⏳2d",
		59 * time.Hour:  "opus · 48k tok · ctx 21% · ⟳ 4 · 7d 30% ⏳1h00m",
		100 * time.Hour: "opus · 48k tok · ctx 21% · ⟳ 4 · $0.12",
	} {
		if got := money.Footer(u, now.Add(after)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLIFE5Prices(t *testing.T) {
	tokens := event.Tokens{Input: 1e6, CacheRead: 1e6, Output: 1e5}
	own := Prices{"claude-opus-5-6": {Output: 10}}
	for name, want := range map[string]money.Money{
		"claude-haiku-4-5-20251001": 1_600_000, "claude-opus-5-6[1m]": 1_000_000, "claude-novel": 24_000_000,
	} {
		got, known := own.Cost(model.Settings{Provider: model.Anthropic}, model.Call{Model: name, Tokens: tokens})
		if got != want || known == (name == "claude-novel") {
			t.Errorf("%s: got %d, %v", name, got, known)
		}
	}
}
