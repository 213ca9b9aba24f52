package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"parley/internal/runtime/claude"
	"parley/test/scripted"
	"parley/test/slacktest"
)

func TestTURN3ADuplicateOrAPreviewIsAnsweredOnce(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		root := r.ask("https://example.com {{say Once.}}")
		r.slack.Redeliver(root)
		r.slack.Unfurl(root)
		r.settled(root)
		r.slack.Redeliver(root)
		r.want(r.reply(ana, root, "{{say Next.}}"), "Once.", "Next.")
		if calls := len(r.model.Requests()); calls != 2 {
			r.Errorf("the model had %d calls", calls)
		}
	})
}

func TestSHOW4SHOW5OneCompleteAnswerThroughFaults(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		for _, upset := range []func(){
			func() { r.slack.FailFor(10*time.Second, slacktest.Fault{Status: 503}) },
			func() { r.slack.FailFor(10*time.Second, slacktest.Fault{Status: 429}) },
			func() { r.slack.FailOnce("chat.postMessage", slacktest.Fault{Lost: true}) },
		} {
			// The fault begins once the turn is under way.
			calls := len(r.model.Requests())
			root := r.ask("{{pause}} {{say Looking.}} {{run echo The whole answer, in several pieces.}}")
			r.until("the model is called", func() bool { return len(r.model.Requests()) > calls })
			upset()
			r.model.Resume()
			r.want(root, "Output: The whole answer, in several pieces.")
		}
	})
}

func TestSHOW6ALongAnswerWithOneCodeBlockArrivesWhole(t *testing.T) {
	var code strings.Builder
	for i := 0; code.Len() < 30_000; i++ {
		fmt.Fprintf(&code, "\tif a < %d && b > 0 { return \"é\" }\n", i)
	}
	script := func(c *scripted.Call) { c.Say("Here it is.\n\n```go\n" + code.String() + "```\n\nThat is all.") }
	onBothRuntimes(t, setUp{script: script}, func(r *rig) {
		parts := r.settled(r.ask("write it out"))
		got := strings.ReplaceAll(strings.Join(parts, "\x00"), "```\x00```go\n", "")
		if len(parts) != 4 || got != "Here it is.\n\n```go\n"+code.String()+"```\n\nThat is all." {
			r.Errorf("got %d parts: %.60q", len(parts), parts)
		}
	})
}

func TestALineOf10MBDoesNotBreakTheTurn(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		r.slack.Unlimited()
		root := r.ask("{{fill 10000000}}")
		parts := r.settled(root)
		last := parts[len(parts)-1]
		if !strings.HasSuffix(last, "The answer is too long to show whole. Ask for the rest.") ||
			!strings.Contains(r.parley("why", root.TS), "was answered") {
			r.Errorf("%d parts end with %q", len(parts), last[max(len(last)-100, 0):])
		}
		if out, err := r.server.Command("run", "echo", "{{fill 10000000}}").Output(); len(out) != 10_000_001 || err != nil {
			r.Errorf("the command line got %d bytes, %v", len(out), err)
		}
	})
}

func TestTheEventsAPICarriesOnAfterBadRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{webhook: true})
	post := func(req *http.Request) (int, []byte) {
		req.URL, _ = url.Parse(r.server.URL + "/slack/echo/events")
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return 0, nil
		}
		defer resp.Body.Close()
		return resp.StatusCode, nil
	}
	r.app.UseWebhook(post)
	for status, req := range map[int]*http.Request{
		401: r.slack.Install("other").Sign([]byte("{}"), time.Now()),
		413: r.app.Sign(make([]byte, 1<<20+1), time.Now()),
		400: r.app.Sign([]byte(`{"event":`), time.Now()),
		200: r.app.Sign([]byte(`{"event":{"type":"message"}}`), time.Now()),
	} {
		if got, _ := post(req); got != status {
			t.Errorf("got %d, want %d", got, status)
		}
	}
	r.want(r.ask("{{say Over HTTP.}}"), "Over HTTP.")
}
