// Package usage prices model calls, holds them to budgets, and words the figures.
package usage

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"parley/internal/event"
	"parley/internal/gateway/model"
)

// Money is millionths of a US dollar.
type Money int64

// Dollars converts.
func Dollars(d float64) Money { return Money(math.Round(d * 1e6)) }

func (m Money) String() string {
	if 0 < m && m < 5_000 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", float64(m)/1e6)
}

// Price is in US dollars for a million tokens.
type Price struct{ Input, CacheRead, CacheWrite, Output float64 }

// Prices holds the owner's own, by model. They come before the listed ones.
type Prices map[string]Price

// listed are standard rates, without the surcharges for long contexts or fast service.
var listed = map[model.Provider]Prices{
	model.Anthropic: {
		"claude-fable-5-2": {8, 0.2, 10, 40}, "claude-fable-5-1": {10, 0.25, 12.5, 50},
		"claude-opus-5-6": {4, 0.2, 5, 20}, "claude-opus-5-5": {4, 0.2, 5, 20},
		"claude-opus-5": {5, 0.5, 6.25, 25}, "claude-opus-4-6": {5, 0.5, 6.25, 25}, "claude-opus-4-5": {5, 0.5, 6.25, 25},
		"claude-sonnet-5-6": {2, 0.1, 2.5, 10}, "claude-sonnet-5-5": {2, 0.1, 2.5, 10}, "claude-sonnet-5": {2, 0.2, 2.5, 10},
		"claude-sonnet-4-6": {3, 0.3, 3.75, 15}, "claude-sonnet-4-5": {3, 0.3, 3.75, 15},
		"claude-haiku-5-5": {0.1, 0.01, 0.125, 0.5}, "claude-haiku-4-5": {1, 0.1, 1.25, 5},
	},
	model.OpenAI: {
		"gpt-6.3-astra": {8, 0.4, 10, 40}, "gpt-6.2-astra": {8, 0.4, 10, 40}, "gpt-6-astra": {10, 1, 12.5, 50},
		"gpt-6.1-sol": {2, 0.1, 2.5, 10}, "gpt-6-sol": {2, 0.2, 2.5, 10}, "gpt-6-luna": {0.1, 0.01, 0.125, 0.5},
		"gpt-5.6-sol": {4, 0.4, 5, 20}, "gpt-5.6-terra": {2, 0.2, 2.5, 12}, "gpt-5.6-luna": {0.2, 0.02, 0.25, 1.2},
		"gpt-5.5": {5, 0.5, 5, 30}, "gpt-5.5-pro": {30, 3, 30, 180},
	},
}

var edition = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$|\[\w+\]$`)

// Cost prices a call. A model with no price counts at its provider's highest.
func (own Prices) Cost(provider model.Provider, name string, t event.Tokens) (cost Money, known bool) {
	of := func(p Price) Money {
		return Money(math.Ceil(float64(t.Input)*p.Input + float64(t.CacheRead)*p.CacheRead + float64(t.CacheWrite)*p.CacheWrite + float64(t.Output)*p.Output))
	}
	for _, table := range []Prices{own, listed[provider]} {
		for _, name := range []string{name, edition.ReplaceAllString(name, "")} {
			if p, ok := table[name]; ok {
				return of(p), true
			}
		}
	}
	for _, p := range listed[provider] {
		cost = max(cost, of(p))
	}
	return cost, false
}

var amount = regexp.MustCompile(`(?i)^(?:us)?\$? ?(\d{1,9}|[1-9]\d{0,2}(?:,\d{3}){1,2})(\.\d+)? ?(?:\$|usd|dollars?)?$`)

// ParseDollars takes 25, $25 and 1,000.50.
func ParseDollars(s string) (d float64, ok bool) {
	m := amount.FindStringSubmatch(s)
	if m != nil {
		d, _ = strconv.ParseFloat(strings.ReplaceAll(m[1], ",", "")+m[2], 64)
	}
	return d, m != nil
}

// Dollars converts back.
func (m Money) Dollars() float64 { return float64(m) / 1e6 }
