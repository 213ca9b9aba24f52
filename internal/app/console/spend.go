package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"parley/internal/app/resource"
)

// bar is a bar of a chart. Share is its length, in percent of the longest bar's.
type bar struct {
	Name        string
	Cost, Share float64
}

type charts struct {
	Days                     int64
	Cost                     float64
	Calls, Tokens            int64
	ByDay, ByAgent, ByPerson []bar
	// Daily has the total of each day with any calls, newest first.
	Daily []resource.Spend
	// Own is set for someone who sees only their own spend.
	Own bool
}

func (c charts) title() string {
	if c.Own {
		return "Your spend"
	}
	return "Spend"
}

func (c charts) dearestDay() float64 {
	return slices.MaxFunc(c.ByDay, func(a, b bar) int { return cmp.Compare(a.Cost, b.Cost) }).Cost
}

// addToDay takes the spend in the order of its days.
func (c *charts) addToDay(s resource.Spend) {
	if len(c.Daily) == 0 || c.Daily[len(c.Daily)-1].Day != s.Day {
		c.Daily = append(c.Daily, resource.Spend{Day: s.Day})
	}
	day := &c.Daily[len(c.Daily)-1]
	day.Calls += s.Calls
	day.Tokens += s.Tokens
	day.Cost += s.Cost
}

func spend(v *visit) error {
	c := charts{Days: v.number("days", 30, 366), Own: !v.by.Can(resource.Operate)}
	all, err := v.Ops.Spending(v.ctx, v.by, int(c.Days))
	if err != nil {
		return err
	}
	days, agents, people := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for back := range int(c.Days) {
		days[time.Now().UTC().AddDate(0, 0, -back).Format(time.DateOnly)] = 0
	}
	for _, s := range all.Spend {
		days[s.Day] += s.Cost
		agents[s.Agent] += s.Cost
		people[s.Who()] += s.Cost
		c.Calls += s.Calls
		c.Tokens += s.Tokens
		c.addToDay(s)
	}
	c.Cost = all.Cost
	c.ByDay = bars(days)
	c.ByAgent = dearest(bars(agents))
	c.ByPerson = dearest(bars(people))
	return v.show(frame{Title: "Spend"}, spendPage(c), nil)
}

// bars are in the order of their names.
func bars(costs map[string]float64) (all []bar) {
	most := slices.Max(append(slices.Collect(maps.Values(costs)), 1e-9))
	for _, name := range slices.Sorted(maps.Keys(costs)) {
		all = append(all, bar{Name: name, Cost: costs[name], Share: 100 * costs[name] / most})
	}
	return all
}

func dearest(all []bar) []bar {
	slices.SortStableFunc(all, func(a, b bar) int { return cmp.Compare(b.Cost, a.Cost) })
	return all[:min(len(all), 20)]
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", share) }
