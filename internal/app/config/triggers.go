package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"parley/internal/agent"
	"parley/internal/domain/timetable"
)

// readTrigger adds a schedule or a reaction to the agent that is read from owner.
func readTrigger(v, owner value, a *agent.Agent) {
	var run agent.Run
	known := keys{
		"text":    into(&run.Text, value.instructions),
		"channel": into(&run.Channel, value.channel),
		"user":    into(&run.User, matching(`^\S+$`, "is not a person; give an account's name or a member id")),
	}
	if v.member("on").empty() {
		s := agent.Schedule{Zone: time.UTC}
		known["cron"] = func(v value) { s.Cron, s.Times = v.cron() }
		known["timezone"] = into(&s.Zone, value.zone)
		v.fields(known)
		s.Run = run
		a.Schedules = append(a.Schedules, s)
	} else {
		r := readReaction(v, owner, known)
		run.Comment = r.Comment || r.Review
		run.Review = r.Review
		r.Run = run
		a.Reactions = append(a.Reactions, r)
	}
	switch text := strings.TrimSpace(run.Text); {
	case v.member("cron").empty() && v.member("on").empty() || text == "":
		v.fail(`give a cron, such as "0 9 * * 1-5", or an event under on; and a text for the agent`)
	case text[0] == '!':
		v.member("text").fail(`it cannot begin with "!", since a trigger sends no command`)
	case run.Review && run.Channel+run.User != "":
		v.fail("a review is posted on its pull request; take out channel and user")
	case run.Channel != "" && run.User != "", run.Comment && run.Channel+run.User != "":
		v.fail("give one of channel, user and comment")
	}
}

// failedCheckEvent is the same on every forge.
var failedCheckEvent = eventKind{keys: "repository branch check author comment"}

func readReaction(v, owner value, known keys) (r agent.Reaction) {
	sources := map[string][]Surface{}
	for _, s := range Surfaces {
		for kind := range s.events {
			sources[kind] = append(sources[kind], s)
		}
	}
	known["comment"] = into(&r.Comment, value.flag)
	known["review"] = into(&r.Review, value.flag)
	known["match"] = into(&r.Fields, value.fieldPatterns)
	known["on"] = into(&r.Kind, oneOf(slices.Sorted(maps.Keys(sources))...))
	for name, filter := range map[string]*agent.Patterns{
		"action": &r.Actions, "repository": &r.Repositories, "branch": &r.Branches,
		"label": &r.Labels, "path": &r.Paths, "author": &r.Authors, "check": &r.Checks,
	} {
		known[name] = func(v value) { *filter = listOf(value.text)(v) }
	}
	v.fields(known)
	if len(sources[r.Kind]) == 0 {
		return r
	}
	kind := v.member("on").eventKindOf(owner, sources[r.Kind], r.Kind)
	switchedOff := map[string]bool{"comment": !r.Comment, "review": !r.Review}
	for name := range strings.FieldsSeq("action repository branch label path author check match comment review") {
		used := !v.member(name).empty() && !switchedOff[name]
		if used && !slices.Contains(strings.Fields(kind.keys), name) {
			v.member(name).fail("%s events have no %s; take it out", r.Kind, name)
		}
	}
	if r.Actions == nil {
		r.Actions = kind.actions
		// A label is as often added later as given at the start.
		if r.Labels != nil && r.Actions != nil {
			r.Actions = append(slices.Clip(r.Actions), "labeled")
		}
	}
	return r
}

// eventKindOf describes a kind of event, which the agent must be able to hear of from one of the sources.
func (v value) eventKindOf(owner value, sources []Surface, kind string) eventKind {
	var names []string
	for _, s := range sources {
		if !owner.member(string(s.Name)).empty() {
			return s.events[kind]
		}
		names = append(names, string(s.Name))
	}
	v.fail("the agent has no %s, so it would never hear of that; add it", strings.Join(names, " or "))
	return sources[0].events[kind]
}

func (v value) fieldPatterns() map[string]agent.Patterns {
	fields := map[string]agent.Patterns{}
	for _, field := range v.members() {
		if slices.Contains(strings.Split(field.name, "."), "") {
			field.fail("that is not a field's path; write it like data.status")
		}
		fields[field.name] = listOf(value.text)(field)
		if len(fields[field.name]) == 0 {
			field.fail(`it has no pattern; give "**" for any value`)
		}
	}
	return fields
}

func (v value) cron() (text string, times cron.Schedule) {
	text = v.check(func(s string) bool {
		var err error
		times, err = timetable.Parse(s)
		return err == nil
	}, `is not a schedule that ever comes; give minute, hour, day, month and weekday, as in "0 9 * * 1-5", or @daily`)
	return text, times
}

func (v value) zone() (zone *time.Location) {
	v.check(func(s string) bool {
		var err error
		zone, err = time.LoadLocation(s)
		return err == nil
	}, "is not a time zone that this machine knows; write it like Europe/Berlin")
	return zone
}
