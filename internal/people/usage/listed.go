package usage

import (
	"maps"
	"regexp"

	"parley/internal/gateway/model"
)

// Anthropic's factors for all of its models.
const (
	// HourWriteTimes is the price of a cache write that lasts an hour, as a factor of the input price.
	HourWriteTimes = 2
	regionalTimes  = 1.1
)

// perSearch is both vendors' price for a web search, in millionths of a dollar.
const perSearch = 10_000

// onePrice matches the models before Claude 4.5, which cost the same at a cloud's regional and global endpoints.
var onePrice = regexp.MustCompile(`^claude-(opus|sonnet)-4(-[01])?(-\d{8})?$`)

// allListed serves every kind, since a cloud or a proxy charges the maker's price.
var allListed = func() Prices {
	all := maps.Clone(listed[model.Anthropic])
	maps.Copy(all, listed[model.OpenAI])
	return all
}()

// listedFor gives the models that a kind of provider is for.
func listedFor(kind model.Kind) Prices {
	switch kind {
	case model.KindAnthropic, model.KindBedrock, model.KindVertex, model.KindFoundry:
		return listed[model.Anthropic]
	case model.KindOpenAI, model.KindAzure:
		return listed[model.OpenAI]
	default:
		return allListed
	}
}

func rates(input, cacheRead, cacheWrite, output float64) Price {
	return Price{
		Input: input, CacheRead: cacheRead, CacheWrite: cacheWrite, HourWrite: HourWriteTimes * input, Output: output,
	}
}

func (p Price) long(surcharge LongContext) Price {
	p.Long = surcharge
	return p
}

func (p Price) served(services Services) Price {
	p.Services = services
	return p
}

var (
	haikuLong = LongContext{Above: 100_000, InputTimes: 5, OutputTimes: 5}
	gptLong   = LongContext{Above: 272_000, InputTimes: 2, OutputTimes: 1.5}

	fast       = Services{model.Fast: 2}
	flex       = Services{model.Flex: 0.5}
	fastOrFlex = Services{model.Fast: 2, model.Flex: 0.5}
)

func upToUltrafast(times float64) Services { return Services{model.Fast: 2, model.Ultrafast: times} }

var listed = map[model.Provider]Prices{
	// These are what the pinned Claude Code reports as a call's cost.
	model.Anthropic: {
		"claude-fable-5-2":  rates(8, 0.2, 10, 40).served(fast),
		"claude-fable-5-1":  rates(10, 0.25, 12.5, 50),
		"claude-fable-5":    rates(10, 1, 12.5, 50),
		"claude-mythos-5-2": rates(8, 0.2, 10, 40).served(fast),
		"claude-mythos-5-1": rates(10, 0.25, 12.5, 50),
		"claude-mythos-5":   rates(10, 1, 12.5, 50),
		"claude-opus-5-6":   rates(4, 0.2, 5, 20).served(fast),
		"claude-opus-5-5":   rates(4, 0.2, 5, 20).served(fast),
		"claude-opus-5":     rates(5, 0.5, 6.25, 25).served(fast),
		"claude-opus-4-8":   rates(5, 0.5, 6.25, 25).served(fast),
		"claude-opus-4-7":   rates(5, 0.5, 6.25, 25).served(Services{model.Fast: 6}),
		"claude-opus-4-6":   rates(5, 0.5, 6.25, 25).served(Services{model.Fast: 6}),
		"claude-opus-4-5":   rates(5, 0.5, 6.25, 25),
		"claude-opus-4":     rates(15, 1.5, 18.75, 75),
		"claude-sonnet-5-6": rates(2, 0.1, 2.5, 10),
		"claude-sonnet-5-5": rates(2, 0.1, 2.5, 10),
		"claude-sonnet-5":   rates(2, 0.2, 2.5, 10),
		"claude-sonnet-4-6": rates(3, 0.3, 3.75, 15),
		"claude-sonnet-4-5": rates(3, 0.3, 3.75, 15),
		"claude-sonnet-4-0": rates(3, 0.3, 3.75, 15),
		"claude-sonnet-4":   rates(3, 0.3, 3.75, 15),
		"claude-haiku-5-5":  rates(0.1, 0.01, 0.125, 0.5).long(haikuLong),
		"claude-haiku-4-5":  rates(1, 0.1, 1.25, 5),
	},
	model.OpenAI: {
		// These are from the table of models.dev that the pinned opencode carries.
		// Where it has no price for a cache read or write, that of input stands.
		"gpt-6.1-sol":              rates(2, 0.1, 2.5, 10).long(gptLong).served(upToUltrafast(6)),
		"gpt-6.1-terra":            rates(1, 0.05, 1.25, 5).long(gptLong).served(fast),
		"gpt-6-astra":              rates(10, 1, 12.5, 50).long(gptLong).served(upToUltrafast(6)),
		"gpt-6-sol":                rates(2, 0.2, 2.5, 10).long(gptLong).served(fast),
		"gpt-6-luna":               rates(0.1, 0.01, 0.125, 0.5).long(gptLong).served(fast),
		"gpt-5.6":                  rates(4, 0.4, 5, 20).long(gptLong).served(fast),
		"gpt-5.6-sol":              rates(4, 0.4, 5, 20).long(gptLong).served(fast),
		"gpt-5.6-terra":            rates(2, 0.2, 2.5, 12).long(gptLong).served(fast),
		"gpt-5.6-luna":             rates(0.2, 0.02, 0.25, 1.2).long(gptLong).served(fast),
		"gpt-5.5":                  rates(5, 0.5, 5, 30).long(gptLong).served(Services{model.Fast: 2.5}),
		"gpt-5.5-pro":              rates(30, 30, 30, 180).long(gptLong),
		"gpt-5.4":                  rates(2.5, 0.25, 2.5, 15).long(gptLong).served(fast),
		"gpt-5.4-mini":             rates(0.75, 0.075, 0.75, 4.5).served(fastOrFlex),
		"gpt-5.4-nano":             rates(0.2, 0.02, 0.2, 1.25).served(flex),
		"gpt-5.3-codex":            rates(1.75, 0.175, 1.75, 14).served(fast),
		"gpt-daybreak-blue-latest": rates(4, 0.4, 5, 20).long(gptLong),
		"gpt-daybreak-red-latest":  rates(12.5, 1.25, 15.625, 75),

		// These are newer than that table, and are from public projects' copies of OpenAI's list.
		"gpt-6.2-astra": rates(8, 0.4, 10, 40).long(gptLong).served(upToUltrafast(3)),
		"gpt-6.2-sol":   rates(2, 0.1, 2.5, 10).long(gptLong).served(upToUltrafast(3)),
		// No copy gives this model's surcharges, so it has those that all other GPT-6 models share.
		"gpt-6.3-astra": rates(8, 0.4, 10, 40).long(gptLong).served(fast),
		// This is Codex's name for gpt-5.6-luna as a reviewer, according to the projects ccusage and openusage.
		"codex-auto-review": rates(0.2, 0.02, 0.25, 1.2).long(gptLong).served(fast),
	},
}
