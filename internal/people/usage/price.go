// Package usage prices model calls, holds them to budgets, and words the figures.
package usage

import (
	"maps"
	"math"
	"regexp"

	"parley/internal/gateway/model"
)

// Price is what a model costs.
type Price struct {
	// These are in US dollars for a million tokens. HourWrite is for a cache write that lasts an hour.
	Input, CacheRead, CacheWrite, HourWrite, Output float64

	Long     LongContext
	Services Services
}

// LongContext raises the price of a whole call whose input, cached or not, is over Above tokens. Zero is no surcharge.
type LongContext struct {
	Above                   int
	InputTimes, OutputTimes float64
}

// Services holds the factor by which each service changes the price of a whole call.
type Services map[model.Service]float64

// Prices holds prices by model. The owner's own come before the listed ones.
type Prices map[string]Price

// edition is the date or the context size after a model's name.
var edition = regexp.MustCompile(`(-\d{4}-?\d\d-?\d\d)?(\[\w+\])?$`)

func (table Prices) find(name string) (Price, bool) {
	if p, ok := table[name]; ok {
		return p, true
	}
	p, ok := table[edition.ReplaceAllString(name, "")]
	return p, ok
}

// Cost prices what the provider reported of a call. Where the price of the model or of its service is not known,
// the call counts at the provider's highest.
func (own Prices) Cost(provider model.Provider, c model.Call) (cost Money, known bool) {
	price, isListed := listed[provider].find(c.Model)
	ownPrice, isOwn := own.find(c.Model)
	switch {
	case isOwn:
		return ownPrice.withSurchargesOf(price).of(c), true
	case !isListed:
		for _, p := range listed[provider] {
			cost = max(cost, p.of(c))
		}
		return cost, false
	case c.Terms.Service != model.Standard && price.Services[c.Terms.Service] == 0:
		price.Services = Services{c.Terms.Service: listed[provider].highestFactor(c.Terms.Service)}
		return price.of(c), false
	}
	return price.of(c), true
}

// Charge is what a call counts for against budgets. It includes the guess for a call that was cut.
func (own Prices) Charge(provider model.Provider, c model.Call) Money {
	c.Tokens = c.Tokens.Plus(c.Unreported)
	cost, _ := own.Cost(provider, c)
	return cost
}

func (table Prices) highestFactor(service model.Service) float64 {
	highest := 1.0
	for _, p := range table {
		highest = max(highest, p.Services[service])
	}
	return highest
}

// withSurchargesOf fills in the surcharges that p does not state.
func (p Price) withSurchargesOf(usual Price) Price {
	if p.Long.Above == 0 {
		p.Long = usual.Long
	}
	services := Services{}
	maps.Copy(services, usual.Services)
	maps.Copy(services, p.Services)
	p.Services = services
	return p
}

func (p Price) of(c model.Call) Money {
	t := c.Tokens
	hourWrites := min(c.Terms.HourWrites, t.CacheWrite)
	input := float64(t.Input)*p.Input + float64(t.CacheRead)*p.CacheRead +
		float64(t.CacheWrite-hourWrites)*p.CacheWrite + float64(hourWrites)*p.HourWrite
	output := float64(t.Output) * p.Output
	if p.Long.Above > 0 && t.Total()-t.Output > int64(p.Long.Above) {
		input *= p.Long.InputTimes
		output *= p.Long.OutputTimes
	}
	cost := input + output
	if factor, ok := p.Services[c.Terms.Service]; ok {
		cost *= factor
	}
	if c.Terms.InUS {
		cost *= inUSTimes
	}
	// A part of a millionth counts as one, but the error of floating point does not.
	return Money(math.Ceil(cost - 1e-6))
}
