package scenario

import (
	"fmt"
	"testing"
	"time"

	"parley/internal/agent"
	"parley/test/slacktest"
)

func TestLIFE7AFiringThatFormat9StoredBeginsItsRun(t *testing.T) {
	scenario(t, func(w *world) {
		w.stop()
		const insert = `INSERT INTO firings VALUES ('%s', 'echo', '{"text":"{say report}"}', %d)`
		w.execute(fmt.Sprintf(insert, "due", time.Now().UnixMicro()))
		w.start()
		w.pass(10 * time.Second)
		w.wantPrompts(1)
		if left, err := w.node.Store.ListFirings(w.Context()); len(left) > 0 || err != nil {
			w.Errorf("the firings %v are left, %v", left, err)
		}
	})
}

func TestLIFE7ARunBeginsOnceAfterItsSurfaceIsBack(t *testing.T) {
	scenario(t, func(w *world) {
		w.FailFor(3*time.Minute, slacktest.Fault{Status: 503})
		w.pass(2 * time.Minute)
		w.wantPrompts(0)
		w.pass(3 * time.Minute)
		w.wantPrompts(1)
	}, schedule("1 0 * * *", agent.Run{Text: "{say report}", Channel: "#general"}))
}
