package scenario

import (
	"testing"
	"time"

	"parley/internal/people/account"
)

func TestROOM2AForkHasNoLaterTurnAfterTheClockStepsBack(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		ana.say(at, "{write one}")
		first := string(ana.last(at).ID)
		w.shift(time.Hour, "room_posts", "created_at")
		w.shift(time.Hour, "turns", "started_at")
		w.shift(time.Hour, "events", "created_at")
		w.shift(time.Hour, "inputs", "sent_at")
		ana.say(at, "{write two}")
		second := string(ana.last(at).ID)

		fork := ana.do(at + "/posts/" + first + "/fork")
		w.same(ana.say(fork, "{list}"), "echo: Files: one.")
		later := "SELECT COUNT(*) FROM events WHERE turn_id LIKE '%.%' AND kind = 'turn_ended'"
		w.wantCount(w.dir+"/parley.db", later, 1)

		fork = ana.do(at + "/posts/" + second + "/fork")
		w.same(ana.say(fork, "{list}"), "echo: Files: one two.")
	})
}
