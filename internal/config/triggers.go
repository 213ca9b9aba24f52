package config

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"parley/internal/agent"
)

func readSchedule(v value) agent.Schedule {
	s := agent.Schedule{Zone: time.UTC}
	v.fields(keys{
		"cron":     func(v value) { s.Cron, s.Times = v.cron() },
		"timezone": into(&s.Zone, value.zone),
		"text":     into(&s.Text, value.instructions),
		"channel":  into(&s.Channel, value.channel),
		"user":     into(&s.User, matching(`^\S+$`, "is not a person; give an account's name or a member id")),
	})
	switch text := strings.TrimSpace(s.Text); {
	case v.member("cron").empty() || text == "":
		v.fail(`give a cron, such as "0 9 * * 1-5", and a text for the agent`)
	case text[0] == '!':
		v.member("text").fail(`it cannot begin with "!", since a trigger sends no command`)
	case s.Channel != "" && s.User != "":
		v.fail("give a channel or a user, not both")
	}
	return s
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
func sundayAsZero(s string) string {
	fields := strings.Fields(s)
	if len(fields) == 5 {
		fields[4] = strings.NewReplacer("7-7", "0", "-7", "-6,0", "/7", "/7", "7", "0").Replace(fields[4])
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
