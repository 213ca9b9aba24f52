package console

import (
	"net/url"

	"parley/internal/pipeline/schedule"
)

func schedulePath(id string) string { return "/schedules/" + url.PathEscape(id) }

// runTones are the badges' tones for the outcomes of a schedule's runs.
var runTones = map[string]string{"running": "busy", "answered": "good", "failed": "bad", "skipped": "warn"}

func schedules(v *visit) error {
	all, err := v.Ops.ListSchedules(v.ctx, v.by)
	return v.show(frame{Title: "Schedules"}, schedulesPage(all.Schedules), err)
}

func showSchedule(v *visit) error {
	s, err := v.Ops.Schedule(v.ctx, v.by, v.path("schedule"))
	return v.show(frame{Title: "Schedule"}, schedulePage(s), err)
}

func changeSchedule(v *visit) error {
	id, action := v.path("schedule"), schedule.Action(v.value("do"))
	err := v.Ops.ChangeSchedule(v.ctx, v.by, id, action)
	if action == schedule.Run {
		return v.then(schedulePath(id), err)
	}
	return v.then("/schedules", err)
}
