package slack_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
	"parley/internal/surface/slack"
	"parley/test/markdowntest"
	"parley/test/slacktest"
	"parley/test/surfacetest"
)

// show posts an answer, and returns the messages that it became.
func (w *world) show(t *testing.T, answer string) []slacktest.Message {
	w.Unlimited()
	root := w.Slip(slacktest.Message{User: slacktest.Ana, Channel: slacktest.General})
	for _, part := range markdown.Split(answer, w.app.Fits) {
		view := chat.View{Label: "[AI]", Note: strings.Repeat("&", 200), Body: part, Remark: strings.Repeat("<", 600)}
		if _, err := w.app.Post(t.Context(), addressOf(root), "key", view); err != nil {
			t.Fatal(err)
		}
	}
	return w.installed.Posts(root)
}

func TestSHOW7Examples(t *testing.T) {
	w := newWorld(t)
	wide := strings.Repeat("|a", 21) + "|\n" + strings.Repeat("|-", 21) + "|"
	const defused = "<\u2060!here> <\u2060!subteam^S1> <\u2060@U1> `<\u2060!Channel>`"
	for answer, want := range map[string]string{
		"**Bold**, `a < b && c` and [a link](https://e.com)": "",
		"```html\n<!DOCTYPE html>\n![x](y) vec![1](2)\n```":  "",
		"`tags <@ array[1]`, ana@e.com, Vec<T>":              "",
		"| a | b |\n|---|---|\n| 1 | 2 |":                    "",
		"<!here> <!subteam^S1> <@U1> `<!Channel>`":           defused,
		"See ![a chart](https://e.com/?q=1).":                "See Image: [a chart](https://e.com/?q=1).",
		"![a][ref]\n\n[ref]: https://e.com":                  "Image: [a][ref]\n\n[ref]: https://e.com",
		wide:                                                 "~~~~\n" + wide + "\n~~~~\n",
	} {
		if want == "" {
			want = answer
		}
		if got := w.show(t, answer)[0]; got.Body() != want || !strings.HasPrefix(got.Text, "[AI] ") {
			t.Errorf("got %q, want %q", got.Body(), want)
		}
	}
}

func TestSHOW6AnyAnswerIsWithinSlacksLimits(t *testing.T) {
	w := newWorld(t)
	rapid.Check(t, func(rt *rapid.T) {
		answer := markdowntest.Answer().Draw(rt, "answer")
		var shown strings.Builder
		for _, m := range w.show(t, answer) {
			shown.WriteString(m.Body() + "\n")
		}
		for _, piece := range []string{"code![0](1)", "| row |", "heading", "longer-word"} {
			got, want := strings.Count(shown.String(), piece), strings.Count(answer, piece)
			if got != want || len(w.Violations()) > 0 {
				rt.Fatalf("%q shows %d times of %d, with %q", piece, got, want, w.Violations())
			}
		}
	})
}

func TestSHOW7NoTextPingsOrLoadsAnImage(t *testing.T) {
	w := newWorld(t)
	pieces := rapid.SampledFrom([]string{
		"<", "<", "!", "@", "U1", "here", "channel", ">", "&", " ", "\n", "*", "- ",
		"![x](https://e.com)", "[", "]", "|", "é",
	})
	rapid.Check(t, func(rt *rapid.T) {
		answer := strings.Join(rapid.SliceOfN(pieces, 20, 200).Draw(rt, "answer"), "")
		w.show(t, answer)
		if len(w.Violations()) > 0 {
			rt.Fatal(w.Violations())
		}
	})
}

func TestSHOW5MarkdownThatSlackWillNotDrawGoesAsText(t *testing.T) {
	w := newWorld(t)
	w.FailOnce("chat.postMessage", slacktest.Fault{Code: "invalid_blocks"})
	got := w.show(t, strings.Repeat("<!here> word. ", 500))
	if len(got) != 1 || strings.Count(got[0].Plain(), "word") != 500 {
		t.Errorf("got %.100q", got)
	}
}

func TestSHOW5FaultsAreSorted(t *testing.T) {
	w := newWorld(t)
	for fault, want := range map[slacktest.Fault]surface.Fault{
		{Status: 503}:                surface.Outage,
		{Code: "internal_error"}:     surface.Outage,
		{Code: "rate_limited"}:       surface.Throttled,
		{Code: "token_revoked"}:      surface.Unauthorized,
		{Code: "edit_window_closed"}: surface.Gone,
		{Code: "is_archived"}:        surface.Refused,
	} {
		w.FailOnce("chat.update", fault)
		err := w.app.Edit(t.Context(), chat.Address{}, "1.000001", chat.View{Label: "[AI]"})
		if surface.Classify(err).Fault != want || strings.Contains(err.Error(), "xoxb") {
			t.Errorf("%+v: got %+v", fault, surface.Classify(err))
		}
	}
}

func TestFILE4SHOW7AFileIsSharedOnceAndQuietly(t *testing.T) {
	w := newWorld(t)
	root := w.Slip(slacktest.Message{User: slacktest.Ana, Channel: slacktest.General})
	ref, _ := w.app.Stage(t.Context(), "example.com", 1, strings.NewReader("x"))
	share := func() error {
		return w.app.Share(t.Context(), addressOf(root), ref, chat.View{Label: "[AI]", Remark: "example.com"})
	}
	w.FailOnce("files.completeUploadExternal", slacktest.Fault{Lost: true})
	lost := share()
	w.FailOnce("files.info", slacktest.Fault{Status: 429})
	if unknown := share(); lost == nil || unknown == nil || !surface.Classify(unknown).Temporary() || share() != nil {
		t.Errorf("got %v, then %v", lost, unknown)
	}
	if got := w.installed.Posts(root); len(got) != 1 || got[0].Text != "[AI]" {
		t.Errorf("got %q", got)
	}
}

func TestCMD3CMD7CommandsButtonsAndFormsWorkBothWays(t *testing.T) {
	for _, way := range []func(*slack.Options){func(*slack.Options) {}, overHTTP} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, way)
			surfacetest.Listen(t, w.app)
			w.installed.Slash(slacktest.Ana, "/echo", "status &lt;!here&gt;")
			synctest.Wait()
			reply := w.PrivateNotices(slacktest.Ana)[0]
			w.installed.Click(slacktest.Ben, reply, "Open")
			synctest.Wait()
			form := w.Form(slacktest.Ben)
			whenEmpty := w.installed.Fill(slacktest.Ben, form, "")
			whenFilled := w.installed.Fill(slacktest.Ben, form, "word")
			got := []string{reply.Plain(), whenEmpty, whenFilled}
			if want := []string{"!status <!here>", "empty", "slack:U0BEN ref word"}; !slices.Equal(got, want) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestHOME1ALineMentionsOnePersonAndNobodyElse(t *testing.T) {
	w := newWorld(t)
	root := w.Slip(slacktest.Message{User: slacktest.Ana, Channel: slacktest.General})
	line := chat.View{Label: "[AI]", Pings: chat.Person{ID: slacktest.Ana}, Remark: "Done, <!here> <@U0BEN>."}
	if _, err := w.app.Post(t.Context(), addressOf(root), "key", line); err != nil || !w.app.Limits().Pings {
		t.Fatal(err, w.app.Limits())
	}
	got := w.installed.Pings(root)[0]
	if got.Pings() != slacktest.Ana || got.Text != "[AI] <@U0ANA> Done, &lt;!here&gt; &lt;@U0BEN&gt;." {
		t.Errorf("got %q, with the blocks %s", got.Text, got.Blocks)
	}
}

// The click is composed, with the container of a recorded one.
func TestHOME3TheReplyToAButtonShowsInItsThread(t *testing.T) {
	for _, way := range []func(*slack.Options){func(*slack.Options) {}, overHTTP} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, way)
			surfacetest.Listen(t, w.app)
			root := w.Slip(slacktest.Message{User: slacktest.Ana, Channel: slacktest.General})
			offer := chat.View{Label: "[AI]", Buttons: []chat.Button{{Ref: "ref", Label: "Open"}}}
			if _, err := w.app.Post(t.Context(), addressOf(root), "key", offer); err != nil {
				t.Fatal(err)
			}
			// Someone who is not in the channel can be reached only through the response_url.
			for person, thread := range map[string]string{slacktest.Ben: root.TS, slacktest.Outsider: ""} {
				w.FailOnce("views.open", slacktest.Fault{Code: "expired_trigger_id"})
				w.installed.Click(person, w.installed.Posts(root)[0], "Open")
				synctest.Wait()
				if got := w.PrivateNotices(person); len(got) != 1 || got[0].ThreadTS != thread {
					t.Errorf("%s got %#v", person, got)
				}
			}
		})
	}
}
