package scenario

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/internal/app/ops"
	"parley/test/slacktest"
)

// shift makes stored times look as if the clock had been that far ahead when they were written.
func (w *world) shift(by time.Duration, table, column string) {
	w.execute(fmt.Sprintf("UPDATE %s SET %s = %[2]s + %d", table, column, by.Microseconds()))
}

func TestTURN4MessagesKeepTheirOrderWhenTheClockStepsBack(t *testing.T) {
	scenario(t, func(w *world) {
		first, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "{wait 10s}{say one}"})
		w.must(err)
		w.pass(time.Second)
		for _, text := range []string{"{say two}", "{say three}"} {
			_, err = w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: first.ID, Text: text})
			w.must(err)
			w.pass(time.Second)
			w.shift(time.Hour, "inputs", "sent_at")
		}
		w.pass(time.Minute)
		w.wantPrompt("{say two}", "{say three}")
	}, func(w *world) { w.settings.OnMessage = "queue" })
}

const month = 30 * 24 * time.Hour

func TestLIFE7SchedulesResumeAfterTheClockWasFarAhead(t *testing.T) {
	scenario(t, func(w *world) {
		w.stop()
		w.shift(month, "schedules", "fired_at")
		w.start()
		w.pass(11 * time.Minute)
		w.wantPrompts(2)
	}, schedule("*/5 * * * *", agent.Run{Text: "{say report}"}))
}

func TestTURN3MessagesAreCaughtUpAfterTheClockWasFarAhead(t *testing.T) {
	scenario(t, func(w *world) {
		w.stop()
		w.shift(month, "apps", "last_heard_at")
		missed := w.ask("{say hello}")
		w.start()
		w.pass(10 * time.Second)
		w.want(missed, "hello")
	})
}

func TestSHOW5DeliveriesKeepTheirOrderWhenTheClockStepsBack(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say hello}")
		w.FailFor(time.Minute, slacktest.Fault{Status: 503})
		for _, model := range []string{"first", "second", "third"} {
			w.reply(ana, root, "!model "+model)
			w.shift(time.Hour, "deliveries", "created_at")
		}
		w.pass(5 * time.Minute)
		shown := strings.Join(screen(w.echo, root), " ")
		if !regexp.MustCompile("first.*second.*third").MatchString(shown) {
			w.Errorf("the thread shows %q", shown)
		}
	})
}
