package slack_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/slacktest"
)

func from(user string) chat.Inbound {
	here := addressOf(slacktest.Message{Channel: slacktest.Help, TS: "1.000001"})
	return chat.Inbound{Address: here, Sender: chat.Person{ID: chat.PersonID(user), Bot: user[0] == 'B'}}
}

func texts(posts []chat.Inbound) string {
	var all []string
	for _, m := range posts {
		all = append(all, m.Text)
	}
	return strings.Join(all, "|")
}

// The responses are composed, after Slack's reference for the conversations methods.
func TestSLACK2ALinkIsReadOnlyForSomeoneWhoCanReadIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.Unlimited()
		dm := w.installed.DM(slacktest.Ana)
		w.SetMembers(slacktest.Help, slacktest.Guest, slacktest.Outsider)
		_, missing := w.app.ReadLink(t.Context(), from(slacktest.Ana), "https://example.slack.com/archives/C0NONE/p1000001")
		if missing == nil || !surface.Classify(missing).Final() {
			t.Fatalf("a link to no channel gave %v", missing)
		}
		for _, c := range []struct {
			who, channel   string
			reads, private bool
		}{
			{slacktest.Ana, slacktest.Help, true, false},
			{slacktest.Guest, slacktest.Help, true, false},
			{slacktest.Outsider, slacktest.Help, true, false},
			{slacktest.Guest, slacktest.General, false, false},
			{slacktest.Outsider, slacktest.General, false, false},
			{"B0FLOW", slacktest.General, false, false},
			{slacktest.Ana, slacktest.Private, true, true},
			{slacktest.Cy, slacktest.Private, false, false},
			{slacktest.Ana, dm, true, true},
			{slacktest.Ben, dm, false, false},
		} {
			root := w.Say(slacktest.Ana, c.channel, "root")
			reply := w.Slack.Reply(slacktest.Ana, root, "reply")
			bare, _, _ := strings.Cut(reply.Link(), "?")
			got, err := w.app.ReadLink(t.Context(), from(c.who), bare)
			if !c.reads {
				if fmt.Sprint(err) != missing.Error() || got.Posts != nil || got.Place != (chat.Place{}) {
					t.Errorf("%s in %s: got %+v, %v", c.who, c.channel, got, err)
				}
				continue
			}
			if err != nil || texts(got.Posts) != "root|reply" || string(got.Named) != reply.TS ||
				got.Address != addressOf(root) || got.Place.Private != c.private {
				t.Errorf("%s in %s: got %+v, %v", c.who, c.channel, got, err)
			}
		}
	})
}

func TestSLACK2ALinkIsJudgedByWhatIsTrueNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		root := w.Say(slacktest.Ana, slacktest.Private, "root")
		read := func(link string) error {
			_, err := w.app.ReadLink(t.Context(), from(slacktest.Ana), link)
			return err
		}
		crowd := make([]string, 1500)
		w.SetMembers(slacktest.Private, append(crowd, slacktest.Ana)...)
		if err := read(root.Link()); err != nil {
			t.Errorf("a member on the second page got %v", err)
		}
		if err := read(strings.Replace(root.Link(), "example", "other", 1)); !strings.Contains(fmt.Sprint(err), "another") {
			t.Errorf("another workspace's link gave %v", err)
		}
		for _, link := range []string{"https://slack.com.example/archives/C1/p1000001", "https://example.slack.com/team/U1"} {
			if w.app.IsLink(link) {
				t.Errorf("%s is taken for a link to a message", link)
			}
		}
		w.FailOnce("conversations.members", slacktest.Fault{Status: 429})
		if err := read(root.Link()); err == nil || !surface.Classify(err).Temporary() {
			t.Errorf("a rate limit gave %v", err)
		}
		w.SetMembers(slacktest.Private, slacktest.Ben)
		if err := read(root.Link()); err == nil || !surface.Classify(err).Final() {
			t.Errorf("someone who has left got %v", err)
		}
	})
}

func TestSLACK2InAnOrganisationAPublicChannelIsOpenOnlyToItsWorkspace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.installed.OrgWide = true
		w.SetMembers(slacktest.General, slacktest.Ana)
		link := strings.Replace(w.Say(slacktest.Ana, slacktest.General, "root").Link(), "example", "org.enterprise", 1)
		if got, err := w.app.ReadLink(t.Context(), from(slacktest.Ben), link); err == nil {
			t.Errorf("someone of another workspace got %+v", got)
		}
		for channel, private := range map[string]bool{slacktest.Help: true, slacktest.Private: false} {
			m := from(slacktest.Ana)
			m.Thread.Channel = channel
			if got, err := w.app.ReadLink(t.Context(), m, link); err != nil || got.Place.Private != private {
				t.Errorf("asked in %s, got %+v, %v", channel, got, err)
			}
		}
	})
}

// The responses are composed, after Slack's reference for conversations.history.
func TestSLACK3RecentGivesTheNewestTopLevelPosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.Say(slacktest.Ana, slacktest.General, "one")
		two := w.Say(slacktest.Ana, slacktest.General, "two")
		w.Slack.Reply(slacktest.Ben, two, "reply")
		for range 250 {
			w.Slip(slacktest.Message{User: slacktest.Ben, Channel: slacktest.General, Subtype: "channel_join"})
		}
		w.Say(slacktest.Ana, slacktest.General, "three")
		time.Sleep(time.Minute)
		before := time.Now()
		w.Say(slacktest.Ana, slacktest.General, "too new")
		for limit, want := range map[int]string{0: "", 2: "two|three", 9: "one|two|three"} {
			if got, err := w.app.Recent(t.Context(), addressOf(two), before, limit); err != nil || texts(got) != want {
				t.Errorf("the newest %d: got %q, %v", limit, texts(got), err)
			}
		}
	})
}
