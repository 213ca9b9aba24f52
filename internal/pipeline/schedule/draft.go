package schedule

import (
	"errors"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/timetable"
)

const (
	// MaxTask is in bytes. With it a confirmation shows the whole task, on every surface.
	MaxTask = 2000
	maxLine = 200
	minGap  = 5 * time.Minute

	example = "!schedule `0 9 * * 1-5` Europe/Berlin Sum up yesterday's commits"
	// Usage says how a schedule is written.
	Usage = "Give minute, hour, day, month and weekday, then a time zone if you like, and the task: " + example + ". " +
		"Backticks keep a chat from taking the asterisks for bold. You can also ask the agent in plain words."
)

// Draft is a schedule as someone has written it. Zone is empty for the speaker's own.
type Draft struct{ Line, Zone, Task string }

// ReadDraft reads what follows !schedule. The error is an ask.Refusal.
func ReadDraft(text string) (Draft, error) {
	typed, ok := timetable.Cut(text)
	if !ok {
		return Draft{}, refuse("That does not begin with a cron line of five fields. %s", Usage)
	}
	return Draft{Line: typed.Line, Zone: typed.Zone, Task: typed.Rest}, nil
}

// checked is a draft that keeps the limits.
type checked struct {
	Draft
	times timetable.Timetable
	// zoneNote says where the zone has come from.
	zoneNote string
}

// check applies the limits that need no look at other schedules. m is the speaker's message.
func (d Draft) check(m chat.Inbound) (c checked, err error) {
	c.Line = strings.Join(strings.Fields(d.Line), " ")
	c.Task = strings.TrimSpace(strings.ReplaceAll(d.Task, "\r\n", "\n"))
	if err := checkTask(c.Task); err != nil {
		return c, err
	}
	if err := checkLine(c.Line); err != nil {
		return c, err
	}
	if c.Zone, c.zoneNote, err = chooseZone(strings.TrimSpace(d.Zone), m); err != nil {
		return c, err
	}
	c.times, err = timetableOf(c.Line, c.Zone)
	return c, err
}

func checkTask(task string) error {
	// The confirmation spells out line ends and hidden characters, so they count as they are shown.
	switch size := len(chat.Visible(task)); {
	case task == "":
		return refuse("The schedule has no task. Put it after the cron line: %s", example)
	case size > MaxTask:
		return refuse("The task has %d bytes, and the limit is %d.", size, MaxTask)
	case task[0] == '!':
		return refuse(`A task cannot begin with "!", since a schedule sends no command.`)
	}
	return nil
}

func checkLine(line string) error {
	if len(line) > maxLine {
		return refuse("The cron line has %d bytes, and the limit is %d.", len(line), maxLine)
	}
	times, err := timetable.Parse(line)
	if errors.Is(err, timetable.ErrNever) {
		return refuse("%s never fires, since no such day comes. A schedule must fire within 5 years.", line)
	}
	if err != nil {
		return refuse("%s is not a cron line: %v. Its fields are minute (0-59), hour (0-23), day (1-31), month (1-12) "+
			"and weekday (0-7).", line, err)
	}
	if first, second, found := timetable.Closer(times, minGap); found {
		return refuse("%s would fire at %s and again at %s. The limit is once every %.0f minutes.",
			line, first.Format("15:04"), second.Format("15:04"), minGap.Minutes())
	}
	return nil
}

func chooseZone(named string, m chat.Inbound) (name, note string, _ error) {
	if named != "" {
		zone, known := timetable.Zone(named)
		if !known {
			return "", "", refuse("%s is not the name of a time zone. Write it like America/New_York, Europe/Berlin or UTC.",
				chat.Clip(named, 60))
		}
		return zone.String(), "", nil
	}
	if zone, known := timetable.Zone(m.Zone); known {
		return zone.String(), ", which is yours", nil
	}
	return "UTC", ", since Parley does not know yours. For another, name it, as in Europe/Berlin", nil
}
