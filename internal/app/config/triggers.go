package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"parley/internal/agent"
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
		run.Comment = r.Comment
		r.Run = run
		a.Reactions = append(a.Reactions, r)
	}
	switch text := strings.TrimSpace(run.Text); {
	case v.member("cron").empty() && v.member("on").empty() || text == "":
		v.fail(`give a cron, such as "0 9 * * 1-5", or an event under on; and a text for the agent`)
	case text[0] == '!':
		v.member("text").fail(`it cannot begin with "!", since a trigger sends no command`)
	case run.Channel != "" && run.User != "", run.Comment && run.Channel+run.User != "":
		v.fail("give one of channel, user and comment")
	}
}

func readReaction(v, owner value, known keys) (r agent.Reaction) {
	sources := map[string]Surface{}
	for _, s := range Surfaces {
		for kind := range s.events {
			sources[kind] = s
		}
	}
	known["comment"] = into(&r.Comment, value.flag)
	known["on"] = into(&r.Kind, oneOf(slices.Sorted(maps.Keys(sources))...))
	for name, filter := range map[string]*agent.Patterns{
		"action": &r.Actions, "repository": &r.Repositories, "branch": &r.Branches,
		"label": &r.Labels, "path": &r.Paths, "author": &r.Authors,
	} {
		known[name] = func(v value) { *filter = listOf(value.text)(v) }
	}
	v.fields(known)
	s, ok := sources[r.Kind]
	if ok && owner.member(string(s.Name)).empty() {
		v.member("on").fail("the agent has no %s, so it would never hear of that; add it", s.Name)
	}
	kind := s.events[r.Kind]
	for _, name := range []string{"action", "branch", "label", "path", "author", "comment"} {
		used := !v.member(name).empty() && (name != "comment" || r.Comment)
		if ok && used && !slices.Contains(strings.Fields(kind.keys), name) {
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

func (v value) cron() (text string, times cron.Schedule) {
	text = v.check(func(s string) bool {
		// The parser has other forms: one that counts from whenever it is asked, and a zone before the fields.
		if strings.HasPrefix(s, "@every") || strings.Contains(s, "=") {
			return false
		}
		var err error
		times, err = cron.ParseStandard(sundayAsZero(s))
		return err == nil && !times.Next(time.Now()).IsZero()
	}, `is not a schedule that ever comes; give minute, hour, day, month and weekday, as in "0 9 * * 1-5", or @daily`)
	return text, times
}

// sundayAsZero takes 7 for Sunday, as crontab does and the parser does not.
// A range to 7 with a step is left to be refused.
func sundayAsZero(s string) string {
	fields := strings.Fields(s)
	if len(fields) == 5 {
		sevens := strings.NewReplacer("7-7", "0", "-7/", "-7/", "-7", "-6,0", "/7", "/7", "7", "0")
		fields[4] = sevens.Replace(fields[4])
	}
	return strings.Join(fields, " ")
}

func (v value) zone() (zone *time.Location) {
	v.check(func(s string) bool {
		var err error
		zone, err = time.LoadLocation(s)
		return err == nil
	}, "is not a time zone that this machine knows; write it like Europe/Berlin")
	return zone
}
