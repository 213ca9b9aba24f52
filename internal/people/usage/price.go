// Package usage prices model calls, holds them to budgets, and words the figures.
package usage

import (
	"maps"
	"math"
	"regexp"

	"parley/internal/domain/money"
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

// findAt prefers the provider's own name for a model, so that one model can have a price for each provider.
func (table Prices) findAt(provider model.Settings, name string) (Price, bool) {
	for _, usual := range []string{name, edition.ReplaceAllString(name, "")} {
		if p, ok := table[provider.Models[usual]]; ok {
			return p, true
		}
	}
	return table.find(name)
}

// Cost prices what the provider reported of a call. Where the price of the model or of its service is not known,
// the call counts at the highest that the provider's kind could charge.
func (own Prices) Cost(provider model.Settings, c model.Call) (cost money.Money, known bool) {
	kind := provider.Mode().Kind
	if onePrice.MatchString(c.Model) && kind != model.KindAnthropic {
		c.Terms.Regional = false
	}
	price, isListed := allListed.find(c.Model)
	ownPrice, isOwn := own.findAt(provider, c.Model)
	switch {
	case isOwn:
		// The owner's price for a cloud is that of their own region.
		c.Terms.Regional = c.Terms.Regional && kind == model.KindAnthropic
		return ownPrice.withSurchargesOf(price).of(c), true
	case !isListed:
		for _, p := range listedFor(kind) {
			cost = max(cost, p.of(c))
		}
		// A search that is no model call has the same price for every model.
		return cost, c.Tokens.Total() == 0 && c.Terms.Searches > 0
	case c.Terms.Service != model.Standard && price.Services[c.Terms.Service] == 0:
		price.Services = Services{c.Terms.Service: listedFor(kind).highestFactor(c.Terms.Service)}
		return price.of(c), false
	}
	return price.of(c), true
}

// Charge is what a call counts for against budgets. It includes the guess for a call that was cut.
func (own Prices) Charge(provider model.Settings, c model.Call) money.Money {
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

func (p Price) of(c model.Call) money.Money {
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
	if c.Terms.Regional {
		cost *= regionalTimes
	}
	cost += float64(c.Terms.Searches) * perSearch
	// A part of a millionth counts as one, but the error of floating point does not.
	return money.Money(math.Ceil(cost - 1e-6))
}
