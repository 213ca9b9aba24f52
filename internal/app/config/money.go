package config

import (
	"strconv"
	"strings"

	"parley/internal/domain/money"
	"parley/internal/gateway/model"
	"parley/internal/people/usage"
)

func (v value) dollars() (d float64) {
	v.check(func(s string) (ok bool) {
		d, ok = money.ParseDollars(s)
		return ok
	}, "is not an amount of US dollars; write it like 25 or 2.50")
	return d
}

func (v value) cap() money.Money {
	if v.node.Value == "none" {
		return 0
	}
	before := len(v.problems)
	limit := money.Dollars(v.dollars())
	if limit == 0 && len(v.problems) == before {
		v.fail("a budget of 0 would allow nothing; give more, or none for no cap")
	}
	return limit
}

func readBudget(v value, b *usage.Caps) {
	v.fields(keys{
		"session":    into(&b.Session, value.cap),
		"day":        into(&b.Day, value.cap),
		"person_day": into(&b.PersonDay, value.cap),
	})
}

func readPrices(v value) usage.Prices {
	all := usage.Prices{}
	for _, m := range v.members() {
		all[m.name] = readPrice(m)
	}
	return all
}

func readPrice(v value) usage.Price {
	const notGiven = -1
	p := usage.Price{CacheRead: notGiven, CacheWrite: notGiven, HourWrite: notGiven}
	v.fields(keys{
		"input":          into(&p.Input, value.dollars),
		"output":         into(&p.Output, value.dollars),
		"cache_read":     into(&p.CacheRead, value.dollars),
		"cache_write":    into(&p.CacheWrite, value.dollars),
		"cache_write_1h": into(&p.HourWrite, value.dollars),
		"long_context":   into(&p.Long, readLongContext),
		"service_times":  into(&p.Services, readServices),
	})
	if v.member("input").empty() || v.member("output").empty() {
		v.fail("give input and output, in dollars for a million tokens")
	}
	if p.CacheRead == notGiven {
		p.CacheRead = p.Input
	}
	if p.CacheWrite == notGiven {
		p.CacheWrite = p.Input
	}
	if p.HourWrite == notGiven {
		p.HourWrite = usage.HourWriteTimes * p.Input
	}
	return p
}

func readLongContext(v value) usage.LongContext {
	long := usage.LongContext{InputTimes: 1, OutputTimes: 1}
	v.fields(keys{
		"above":        into(&long.Above, value.count),
		"input_times":  into(&long.InputTimes, value.factor),
		"output_times": into(&long.OutputTimes, value.factor),
	})
	if v.member("above").empty() {
		v.fail("give above, the number of input tokens past which a call costs more")
	}
	return long
}

func readServices(v value) usage.Services {
	services, known := usage.Services{}, keys{}
	for _, service := range []model.Service{model.Fast, model.Ultrafast, model.Flex} {
		known[string(service)] = func(v value) { services[service] = v.factor() }
	}
	v.fields(known)
	return services
}

// maxFactor keeps a cost from overflowing.
const maxFactor = 100

func (v value) factor() (times float64) {
	v.check(func(s string) bool {
		times, _ = strconv.ParseFloat(strings.TrimSuffix(s, "x"), 64)
		return 0 < times && times <= maxFactor
	}, "is not a factor above 0 and up to 100; write it like 2 or 1.5")
	return times
}
