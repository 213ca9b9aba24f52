package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/providertest"
	"parley/test/scripted"
)

// badDay is a script that answers the next calls as planned, and obeys after that.
type badDay struct {
	mu      sync.Mutex
	planned []func(*scripted.Call)
}

func (d *badDay) plan(answers ...func(*scripted.Call)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.planned = answers
}

func (d *badDay) script(c *scripted.Call) {
	answer := scripted.Obey
	d.mu.Lock()
	if len(d.planned) > 0 {
		answer, d.planned = d.planned[0], d.planned[1:]
	}
	d.mu.Unlock()
	answer(c)
}

func overloaded(c *scripted.Call) { c.Refuse(scripted.Overloaded) }

func limitedFor(seconds string) func(*scripted.Call) {
	return func(c *scripted.Call) {
		c.RetryAfter(seconds)
		c.Refuse(scripted.RateLimited)
	}
}

func says(text string) func(*scripted.Call) { return func(c *scripted.Call) { c.Say(text) } }

func onABadDay(t *testing.T, s setUp, test func(*rig, *badDay)) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			day, s := &badDay{}, s
			s.script = day.script
			test(newRig(t, runtime, s), day)
		})
	}
}

func (r *rig) lastPost(in message) message {
	posts := r.app.Posts(in)
	if len(posts) == 0 {
		return message{}
	}
	return posts[len(posts)-1]
}

// awaitWords waits until the thread's newest post has some words.
func (r *rig) awaitWords(in message, words string) {
	r.Helper()
	r.until("the thread shows "+words, func() bool { return strings.Contains(r.lastPost(in).String(), words) })
}

func TestWAIT3TheRealProgramsOutliveAnOutageAndCanBeStoppedInOne(t *testing.T) {
	onABadDay(t, setUp{agent: "max_steps: 1"}, func(r *rig, day *badDay) {
		day.plan(overloaded, func(c *scripted.Call) { c.Cut() }, says("One."))
		root := r.ask("hello")
		r.want(root, "One.")

		// Each of these breaks once its words have reached the thread. Codex gives up on the first by itself.
		breaks := func(how func(*scripted.Call)) func(*scripted.Call) {
			return func(c *scripted.Call) {
				c.Say("Lost words.")
				time.Sleep(100 * time.Millisecond)
				how(c)
			}
		}
		day.plan(breaks(overloaded), breaks((*scripted.Call).Cut), says("Two."))
		if got := r.followUp(root, "again"); got != "Two." {
			r.Errorf("got %q", got)
		}
		// A call has 140 tokens of input, and a few of output.
		if footer := r.lastPost(root).Footer(); !regexp.MustCompile(` 1\d\d tok .* ⟳ 1 `).MatchString(footer) {
			r.Errorf("the footer counts more than the call that was answered: %q", footer)
		}

		day.plan(limitedFor("75"))
		waiting := r.reply(ana, root, "once more")
		r.awaitWords(root, "Waiting for the provider")
		r.reply(ana, root, "!stop")
		shown := r.settled(waiting)
		r.wantText(shown[len(shown)-1], "Stopped.")
		if calls := len(r.model.Requests()); calls != 7 {
			r.Errorf("the provider had %d calls, want 7", calls)
		}
	})
}

// The three providers lead to one model. The first two have one kind, and the third another.
func TestWAIT7TheRealProgramsMoveInPlaceAndThenToAnotherKind(t *testing.T) {
	t.Parallel()
	for runtime, kinds := range map[string][2]model.Kind{
		claude.Name: {model.KindAnthropic, model.KindBedrock},
		codex.Name:  {model.KindOpenAI, model.KindAzure},
	} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			day := &badDay{}
			var standby, cloud *providertest.Provider
			r := newRig(t, runtime, setUp{
				script: day.script,
				agent:  fmt.Sprintf("provider: [%s, standby, cloud]", kinds[0]),
				prepare: func(r *rig) {
					standby, cloud = providertest.New(t, kinds[0], r.model), providertest.New(t, kinds[1], r.model)
					r.server.Env = cloud.Env()
					text, err := os.ReadFile(r.server.Config())
					r.must(err)
					more := fmt.Sprintf("providers:\n  standby: %s\n  cloud: %s\n", standby.YAML(), cloud.YAML())
					r.must(os.WriteFile(r.server.Config(), []byte(strings.Replace(string(text), "providers:\n", more, 1)), 0o644))
				},
			})
			day.plan(
				limitedFor("75"),
				func(c *scripted.Call) { c.Shell("echo mari''gold | tee -a done") },
				limitedFor("75"),
				func(c *scripted.Call) {
					c.Say(fmt.Sprint("Asked: ", strings.Count(c.From(scripted.User), "tulip"), ". "))
					c.Say(fmt.Sprint("Seen: ", strings.Contains(c.From(scripted.Tool), "marigold"), "."))
				},
			)
			root := r.ask("tulip")
			shown := r.settled(root)
			r.wantText(strings.Join(shown, "\n"), "Asked: 1. Seen: true.",
				fmt.Sprintf("Switched to the provider standby, since %s is rate-limited.", kinds[0]),
				"Switched to the provider cloud, since standby is rate-limited.")
			r.wantText(r.lastPost(root).Footer(), "⟳ 2", "via cloud")

			if got := r.followUp(root, "{{run cat done}}"); got != "Output: marigold" {
				t.Errorf("the next turn got %q", got)
			}
			if len(standby.Calls()) != 2 || len(r.model.Requests()) != 6 {
				t.Errorf("standby had %d of %d calls, want 2 of 6", len(standby.Calls()), len(r.model.Requests()))
			}
		})
	}
}

func TestWAIT2AWaitOutlastsTheProgramsOwnTimeouts(t *testing.T) {
	if os.Getenv("PARLEY_SLOW") == "" {
		t.Skip("this waits for over six minutes; run `make slow`")
	}
	onABadDay(t, setUp{}, func(r *rig, day *badDay) {
		day.plan(limitedFor("75"), limitedFor("300"), says("Back."))
		root := r.ask("hello")
		time.Sleep(370 * time.Second)
		r.wantText(r.lastPost(root).String(), "Waiting for the provider")
		r.want(root, "Back.")
		if calls := len(r.model.Requests()); calls != 3 {
			r.Errorf("the provider had %d calls, want 3", calls)
		}
	})
}
