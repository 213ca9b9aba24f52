package slack_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/test/slacktest"
	"parley/test/surfacetest"
)

// Every payload here is composed, after the types in java-slack-sdk and slack-go. None was recorded.

func TestSLACK6FilesAreFetchedOrRefusedInWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		fetch := func(f slacktest.File) string {
			w.Post(slacktest.Message{User: slacktest.Ana, Channel: slacktest.General, Files: []slacktest.File{f}})
			var content strings.Builder
			name, err := w.app.Fetch(t.Context(), sink.Take()[0].Files[0], &content)
			if why, ok := errors.AsType[surface.RefusalError](err); ok {
				return "refused: " + why.Error() + content.String()
			}
			if err != nil {
				return "failed: " + err.Error()
			}
			return name + ": " + content.String()
		}
		stub := func(f slacktest.File) slacktest.File { return slacktest.File{ID: f.ID} }
		const html = `<div class="quip-canvas-content"><h1>Plan</h1></div>`
		canvas := slacktest.File{Mode: "quip", Type: "application/vnd.slack-docs", Title: "Plan", Content: []byte(html)}
		canvas.Size = 9 // not that of its HTML
		list := slacktest.File{Mode: "list", Type: "application/vnd.slack-list", Title: "Bugs", Content: []byte("a,b")}
		locked := canvas
		locked.Locked = true
		for _, c := range []struct {
			file slacktest.File
			want string
		}{
			{w.Upload(canvas), "Plan.html: " + html},
			{stub(w.Upload(canvas)), "Plan.html: " + html},
			{w.Upload(list), "Bugs.csv: a,b"},
			{stub(w.Upload(list)), "Bugs.csv: a,b"},
			{w.Upload(locked), "refused: Slack sent its sign-in page; check that the app has the files:read scope"},
			{w.Upload(slacktest.File{Mode: "quip", Content: []byte("<!DOCTYPE html>")}), "refused: Slack sent its sign-in"},
			{stub(w.Upload(slacktest.File{Mode: "external"})), "refused: it is kept outside Slack"},
			{stub(w.Upload(slacktest.File{Mode: "tombstone"})), "refused: it has been deleted"},
			{slacktest.File{ID: "F0NONE"}, "refused: it has been deleted, or is not shared"},
			{slacktest.File{ID: "F0GONE", URL: w.APIURL + "no/such/file"}, "refused: it has been deleted"},
		} {
			if got := fetch(c.file); !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		}
		w.FailOnce("files.info", slacktest.Fault{Status: 429})
		if got := fetch(stub(w.Upload(canvas))); !strings.HasPrefix(got, "failed") {
			t.Errorf("a rate limit gave %q", got)
		}
		w.installed.Scopes = "chat:write"
		if got := fetch(stub(w.Upload(canvas))); !strings.HasPrefix(got, "refused: the app lacks the files:read scope") {
			t.Errorf("without the scope, got %q", got)
		}
	})
}

func TestSLACK7ChannelsAndGroupsAreNamedWhereTheyMayBe(t *testing.T) {
	const refs = "<#C0HELP|> <#C0PRIVATE|private> <!subteam^S0ONCALL>"
	for _, c := range []struct {
		name, who, channel, scope, want string
	}{
		{"in public", slacktest.Ana, slacktest.General, "usergroups:read", "#help <#C0PRIVATE> @oncall"},
		{"in itself", slacktest.Ana, slacktest.Private, "usergroups:read", "#help #private @oncall"},
		{"in a member's DM", slacktest.Ana, "dm", "", "#help #private <!subteam^S0ONCALL>"},
		{"in another's DM", slacktest.Cy, "dm", "", "#help <#C0PRIVATE> <!subteam^S0ONCALL>"},
		{"for a guest", slacktest.Guest, slacktest.General, "", "<#C0HELP> <#C0PRIVATE> <!subteam^S0ONCALL>"},
		{"to outsiders", slacktest.Ana, "shared", "", "<#C0HELP> <#C0PRIVATE> <!subteam^S0ONCALL>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			w.installed.Scopes = c.scope
			switch c.channel {
			case "dm":
				c.channel = w.installed.DM(c.who)
			case "shared":
				c.channel = slacktest.General
				w.Share(c.channel)
			}
			sink := surfacetest.Listen(t, w.app)
			named := func(text string) string {
				w.Say(c.who, c.channel, text)
				m := sink.Take()[0]
				if err := w.app.AddPreviews(t.Context(), &m); err != nil {
					t.Error(err)
				}
				return surface.NameMentions(t.Context(), w.app, m)
			}
			before := len(w.Calls(""))
			if got := named("#help is no reference"); got != "#help is no reference" || len(w.Calls("")) != before {
				t.Errorf("%s: got %q after the calls %+v", c.name, got, w.Calls("")[before:])
			}
			if got := named(refs); got != c.want {
				t.Errorf("%s: got %q, want %q", c.name, got, c.want)
			}
			if got := named("&gt; <@U0BEN> said"); got != "> @ben said" {
				t.Errorf("%s: a quote is %q", c.name, got)
			}
		})
	}
}

func TestSLACK8APreviewIsGivenOnlyWhereItsChannelCanBeSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		for _, c := range []struct {
			from, to string
			given    bool
		}{
			{slacktest.Help, slacktest.General, true},
			{slacktest.Private, slacktest.Private, true},
			{slacktest.Private, slacktest.General, false},
			{w.installed.DM(slacktest.Ana), slacktest.General, false},
			{"C0UNKNOWN", slacktest.General, false},
		} {
			linked := w.Slip(slacktest.Message{
				User: slacktest.Ben, Channel: c.from, Text: "marker <@U0ECHO>", Files: []slacktest.File{{ID: "F1"}},
			})
			post := w.Post(slacktest.Message{User: slacktest.Ana, Channel: c.to, Text: "see", Attachments: linked.Preview()})
			live := sink.Take()[0]
			if c.from != c.to && live.Text != "see" {
				t.Errorf("before any look-up, got %q", live.Text)
			}
			if err := w.app.AddPreviews(t.Context(), &live); err != nil {
				t.Fatal(err)
			}
			history, err := w.app.History(t.Context(), addressOf(post), time.Time{})
			if err != nil || len(history) != 1 {
				t.Fatal(history, err)
			}
			for _, m := range []chat.Inbound{live, history[0]} {
				want, wantRest := "see", "without the preview of a message in another channel"
				if c.given {
					want, wantRest = "see\n\n> Linked message from ben ("+linked.Link()+"):\n> marker <@U0ECHO>", "=F1"
				}
				if got, _, _ := strings.Cut(rest(m), ":"); m.Text != want || got != wantRest {
					t.Errorf("from %s to %s: got %q, %q", c.from, c.to, m.Text, rest(m))
				}
			}
		}
	})
}

func TestSLACK9AHistoryHasWhatPeopleSee(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		root := w.Slip(slacktest.Message{
			User: slacktest.Ben, Channel: slacktest.General, Subtype: "channel_topic", Text: "topic",
		})
		for _, m := range []slacktest.Message{
			{Text: "this", Files: []slacktest.File{{ID: "F1", Name: "shot.png"}, {ID: "F2", Mode: "tombstone"}}},
			{Text: "done", Reactions: json.RawMessage(`[{"name":"eyes","count":2,"users":["U1","U2"]}]`)},
			{Text: "noise", Subtype: "ekm_access_denied"},
		} {
			m.User, m.Channel, m.ThreadTS = slacktest.Ben, root.Channel, root.TS
			w.Slip(m)
		}
		got, err := w.app.History(t.Context(), addressOf(root), time.Time{})
		if err != nil || texts(got) != "topic|this|done\n\n(Reactions: :eyes: 2)|" {
			t.Fatalf("got %q, %v", texts(got), err)
		}
		if rest(got[1]) != "shot.png=F1; without a file: it has been deleted" || len(got[3].Omitted) != 1 {
			t.Errorf("got %+v", got)
		}
		w.Delete(root)
		if got, err := w.app.History(t.Context(), addressOf(root), time.Time{}); err != nil || len(got) != 3 {
			t.Errorf("under a tombstone, got %q, %v", texts(got), err)
		}
	})
}

// The stub is composed, after Slack's page on Slack Connect.
func TestSLACK6AClipThatComesAsAStubKeepsItsTranscript(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		clip := w.Upload(slacktest.File{
			Name: "clip.m4a", Subtype: "slack_audio", Content: []byte("x"),
			Transcription: json.RawMessage(`{"preview":{"content":"Restart it."}}`),
		})
		post := w.Post(slacktest.Message{
			User: slacktest.Ana, Channel: slacktest.General, Text: "hear", Files: []slacktest.File{{ID: clip.ID}},
		})
		delivered := sink.Take()[0]
		live := delivered
		if err := w.app.AddPreviews(t.Context(), &live); err != nil {
			t.Fatal(err)
		}
		history, err := w.app.History(t.Context(), addressOf(post), time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range []chat.Inbound{live, history[0]} {
			if m.Text != "hear\n\n> Transcript of clip.m4a:\n> Restart it." || len(m.Files) != 1 || m.Omitted != nil {
				t.Errorf("got %+v", m)
			}
		}

		w.FailOnce("files.info", slacktest.Fault{Status: 503})
		err = w.app.AddPreviews(t.Context(), &delivered)
		if err != nil || len(delivered.Files) != 1 || len(delivered.Omitted) != 1 {
			t.Errorf("in an outage, got %+v, %v", delivered, err)
		}
	})
}

func TestSLACK6AFilesAddressCannotCallSlacksAPI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		for _, address := range []string{w.APIURL, strings.Replace(w.APIURL, "/api/", "/files/../%61pi/", 1)} {
			var got strings.Builder
			_, err := w.app.Fetch(t.Context(), chat.File{Ref: "F1 " + address + "auth.test"}, &got)
			if !strings.Contains(fmt.Sprint(err), "outside Slack") || len(w.Calls("")) > 0 {
				t.Errorf("%s gave %q, %v", address, got.String(), err)
			}
		}
	})
}
