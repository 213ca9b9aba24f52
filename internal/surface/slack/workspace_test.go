package slack_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/surface/slack"
	"parley/test/slacktest"
	"parley/test/surfacetest"
)

// eventFor is a message as it is sent for one workspace's installation of the app.
func eventFor(team string, shared bool) []byte {
	return fmt.Appendf(nil, `{"type":"event_callback","authorizations":[{"team_id":%q}],"is_ext_shared_channel":%t,
		"event":{"type":"message","channel":"C0ANY","user":"U0ANA","text":"hi","ts":"1700000000.000001"}}`,
		team, shared)
}

func TestADDR8AnotherWorkspacesInstallationIsNotServed(t *testing.T) {
	for _, way := range []func(*slack.Options){func(*slack.Options) {}, overHTTP} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, way)
			sink := surfacetest.Listen(t, w.app)
			<-w.installed.Replay(eventFor("T0ELSEWHERE", false))
			if got := sink.Take(); len(got) > 0 {
				t.Errorf("got %+v", got)
			}

			// The channel may be this workspace's too, which only a catch-up can tell.
			before := sink.CatchUps()
			<-w.installed.Replay(eventFor("T0ELSEWHERE", true))
			if got := sink.Take(); len(got) > 0 || sink.CatchUps() == before {
				t.Errorf("got %+v, and %d catch-ups", got, sink.CatchUps()-before)
			}

			w.installed.Slash(slacktest.Outsider, "/echo", "help")
			w.installed.Slash(slacktest.Ana, "/echo", "help")
			time.Sleep(time.Second)
			theirs, ours := w.PrivateNotices(slacktest.Outsider), w.PrivateNotices(slacktest.Ana)
			if len(theirs) != 0 || len(ours) != 1 {
				t.Errorf("the outsider was told %q, and the member %q", theirs, ours)
			}
		})
	}
}

func TestLIFE10AnEventSaysThatItsChannelHasOutsiders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		for _, shared := range []bool{false, true} {
			<-w.installed.Replay(eventFor(slacktest.Team, shared))
			if got := sink.Take(); len(got) != 1 || got[0].Public != shared {
				t.Errorf("with shared %t, got %+v", shared, got)
			}
		}
	})
}
