package config

import (
	"parley/internal/usage"
)

func (v value) dollars() (d float64) {
	v.check(func(s string) (ok bool) {
		d, ok = usage.ParseDollars(s)
		return ok
	}, "is not an amount of US dollars; write it like 25 or 2.50")
	return d
}

func (v value) cap() usage.Money {
	if v.node.Value == "none" {
		return 0
	}
	before := len(v.problems)
	limit := usage.Dollars(v.dollars())
	if limit == 0 && len(v.problems) == before {
		v.fail("a budget of 0 would allow nothing; give more, or none for no cap")
	}
	return limit
}

func readBudget(v value, b *usage.Budget) {
	v.fields(keys{"session": into(&b.Session, value.cap), "day": into(&b.Day, value.cap), "person_day": into(&b.PersonDay, value.cap)})
}

func readPrices(v value) usage.Prices {
	all := usage.Prices{}
	for _, m := range v.members() {
		p := usage.Price{CacheRead: -1, CacheWrite: -1}
		m.fields(keys{
			"input": into(&p.Input, value.dollars), "output": into(&p.Output, value.dollars),
			"cache_read": into(&p.CacheRead, value.dollars), "cache_write": into(&p.CacheWrite, value.dollars),
		})
		if m.member("input").empty() || m.member("output").empty() {
			m.fail("give input and output, in dollars for a million tokens")
		}
		for _, cache := range []*float64{&p.CacheRead, &p.CacheWrite} {
			if *cache < 0 {
				*cache = p.Input
			}
		}
		all[m.name] = p
	}
	return all
}
