package slack_test

import (
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/chat"
	"parley/test/slacktest"
	"parley/test/surfacetest"
)

// The events are composed, after the recorded person-edit sample and @slack/types.
func TestSLACK1AnEditIsTheWholeNewPostOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		root := w.Say(slacktest.Ben, slacktest.General, "root")
		reply := w.Slack.Reply(slacktest.Ana, root, "fix it")
		posted := sink.Take()[1]
		time.Sleep(time.Minute)

		w.Edit(reply, w.installed.Mention()+" fix it")
		copies := sink.Take()
		if len(copies) != 2 || copies[0].ID != copies[1].ID || copies[0].ID == posted.ID {
			t.Fatalf("the message event and the mention came as %+v", copies)
		}
		for _, m := range copies {
			isAbout := m.Of == posted.ID && m.Thread == posted.Thread && m.PostedAt.Equal(posted.SentAt)
			isWhole := m.Text == "<@U0ECHO> fix it" && m.Leading && m.Sender == posted.Sender
			if m.Kind != chat.Edited || !isAbout || !isWhole || time.Since(m.SentAt) > time.Second {
				t.Errorf("got %+v", m)
			}
		}

		w.Edit(reply, "in the same second")
		if got := sink.Take(); len(got) != 1 || got[0].Kind != chat.Edited || got[0].ID == copies[0].ID {
			t.Errorf("a second edit came as %+v", got)
		}
		w.Unfurl(reply)
		if got := sink.Take(); brief(got) != "change" {
			t.Errorf("a preview of an edited post came as %+v", got)
		}
		<-w.installed.Replay([]byte(`{"event":{"type":"message","subtype":"message_changed","channel":"C1","ts":"2.000001",
			"message":{"user":"U0ANA","ts":"1.000001","text":"redacted","edited":{"user":"U0ADMIN","ts":"2.000000"}},
			"previous_message":{"user":"U0ANA","ts":"1.000001","text":"secret"}}}`))
		if got := sink.Take(); brief(got) != "change" {
			t.Errorf("someone else's change came as %+v", got)
		}
	})
}

// The events are composed, after @slack/types.
func TestSLACK1ADeletionNamesItsPostAndItsAuthor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		lone := w.Say(slacktest.Ana, slacktest.General, "lone")
		root := w.Say(slacktest.Ana, slacktest.General, "root")
		reply := w.Slack.Reply(slacktest.Ben, root, "reply")
		sink.Take()
		for _, m := range []slacktest.Message{lone, root, reply} {
			w.Delete(m)
			got := sink.Take()
			if brief(got) != "deletion" || string(got[0].Of) != m.TS || got[0].ID == got[0].Of ||
				got[0].Address != addressOf(m) || string(got[0].Sender.ID) != m.User {
				t.Errorf("%s: got %+v", m.Text, got)
			}
		}
	})
}

// The event is composed, after the recorded classic-bot sample.
func TestSLACK4AWorkflowHasAnIdANameAndItsMentions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		w.Workflow("Triage", slacktest.General, w.installed.Mention()+" look")
		got := sink.Take()
		want := chat.Person{ID: "B0TRIAGE", Name: "Triage", Bot: true}
		if brief(got) != "post bot root leading @U0ECHO" || got[0].Sender != want {
			t.Fatalf("got %+v", got)
		}
		posing := chat.Person{ID: want.ID, Name: "Deploys", Bot: true}
		if known, err := w.app.Person(t.Context(), got[0].Address, posing); known != want || err != nil {
			t.Errorf("the directory has %+v, %v", known, err)
		}
	})
}
