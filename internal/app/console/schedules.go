package console

import (
	"net/url"
	"time"

	"parley/internal/pipeline/schedule"
)

func schedulePath(id string) string { return "/schedules/" + url.PathEscape(id) }

// runTones are the badges' tones for the outcomes of a schedule's runs.
var runTones = map[string]string{"running": "busy", "answered": "good", "failed": "bad", "skipped": "warn"}

func schedules(v *visit) error {
	all, err := v.Ops.Schedules.List(v.ctx, v.by)
	return v.show(frame{Title: "Schedules"}, schedulesPage(all.Schedules), err)
}

func showSchedule(v *visit) error {
	s, err := v.Ops.Schedules.Get(v.ctx, v.by, v.path("schedule"))
	return v.show(frame{Title: "Schedule", Live: schedulePath(s.ID) + "/live?"}, schedulePage(s), err)
}

// liveSchedule follows a run to its outcome, which is read off the run's turn.
func liveSchedule(v *visit) error {
	sent := sentParts{}
	return v.stream("", func() (u update, _ error) {
		s, err := v.Ops.Schedules.Get(v.ctx, v.by, v.path("schedule"))
		if err != nil {
			return u, err
		}
		sent.add(v, &u, "schedule", scheduleInFull(s))
		if len(s.Runs) > 0 && s.Runs[0].Outcome == "running" {
			u.poll = 2 * time.Second
		}
		return u, nil
	})
}

func changeSchedule(v *visit) error {
	id, action := v.path("schedule"), schedule.Action(v.value("do"))
	err := v.Ops.Schedules.Change(v.ctx, v.by, id, action)
	if action == schedule.Run || action != schedule.Remove && v.value("page") == "history" {
		return v.then(schedulePath(id), err)
	}
	return v.then("/schedules", err)
}
