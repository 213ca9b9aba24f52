package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/surface/slack/slacktest"
)

func TestSHOW1TheCueFollowsTheWork(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 10s}{tool 5m}{say done}")
		w.wantCue(root, "is thinking")
		w.pass(5 * time.Second)
		w.wantCue(root, "is thinking")
		for range 5 {
			w.pass(time.Minute)
			w.wantCue(root, "is running a command")
		}
		w.pass(5 * time.Second)
		w.wantCue(root, "")
		w.reply(ana, root, "{wait 1s}{fail}")
		w.wantCue(root, "")
	})
}

func TestSHOW1ACueThatFailsFailsNothing(t *testing.T) {
	for _, fault := range []slacktest.Fault{{Status: 503}, {Code: "feature_disabled"}} {
		t.Run(fmt.Sprint(fault), func(t *testing.T) {
			scenario(t, func(w *world) {
				w.Inject(func(c slacktest.Call) slacktest.Fault {
					if strings.HasSuffix(c.Method, "setStatus") {
						return fault
					}
					return slacktest.Fault{}
				})
				root := w.ask("{say one}")
				w.reply(ana, root, "{say two}")
				w.want(root, "one", "two")
			})
		})
	}
}

func TestSHOW2TheNoteTicksAndSettles(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 5s}{tool 0s}{tool 10s}{say Done.}")
		w.want(root)
		w.pass(1500 * time.Millisecond)
		w.want(root, "Working · 3s")
		w.pass(9 * time.Second)
		w.want(root, "Working · 12s · shell ×2 · now: make test [secret]")
		w.pass(time.Minute)
		w.want(root, "Worked for 15s · shell ×2|Done.")

		root = w.ask("{say At once.}{tool 5s}")
		if first := w.echo.Posts(root)[0]; !strings.Contains(append(first.Earlier, first)[0].Top(), "Working") {
			w.Errorf("the first words came with no note: %q", first.Earlier)
		}
		w.want(w.ask("{say Quick}{wait 1s}{say .}"), "Quick.")
	})
}

func TestSHOW3WordsShowWithinTwoSeconds(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.Say(ana, general, w.echo.Mention()+" {say One}{wait 10ms}{say , then two.}{tool 10s}{say Three is}{wait 1h}")
		for _, c := range []struct {
			after time.Duration
			body  string
		}{{time.Millisecond, "One"}, {2 * time.Second, "One, then two."}, {10 * time.Second, "One, then two.\n\nThree is"}} {
			if w.pass(c.after); w.echo.Posts(root)[0].Body() != c.body {
				w.Errorf("got %q, want %q", w.echo.Posts(root), c.body)
			}
		}
	})
}

func TestSHOW4SHOW5AnAnswerOutlastsAnyFault(t *testing.T) {
	for name, upset := range map[string]func(*world){
		"503s":           func(w *world) { w.FailFor(10*time.Second, slacktest.Fault{Status: 503}) },
		"429s":           func(w *world) { w.FailFor(10*time.Second, slacktest.Fault{Status: 429}) },
		"lost responses": func(w *world) { w.FailFor(10*time.Second, slacktest.Fault{Lost: true}) },
		"a revoked token": func(w *world) {
			w.FailFor(90*time.Second, slacktest.Fault{Code: "token_revoked"})
		},
	} {
		for _, after := range []time.Duration{500 * time.Millisecond, 2 * time.Second} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				scenario(t, func(w *world) {
					root := w.Say(ana, general, w.echo.Mention()+" {wait 1s}{say a}{wait 2s}{say b}{wait 2s}{say c}")
					w.pass(after)
					upset(w)
					w.pass(3 * time.Minute)
					w.want(root, "Worked for 5s|abc")
					w.wantCue(root, "")
					m := w.echo.Posts(root)[0]
					if !slices.IsSortedFunc(append(m.Earlier, m), func(a, b message) int { return strings.Compare(a.Body(), b.Body()) }) {
						w.Errorf("older text replaced newer: %q", m.Earlier)
					}
				})
			})
		}
	}
}

func TestSHOW4AnAnswerWhoseMessageWasDeletedStillLands(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say a}{wait 2s}{say b}")
		w.Delete(w.echo.Posts(root)[0])
		w.pass(5 * time.Second)
		w.want(root, "ab")
	})
}

func TestSHOW4TextThatIsTakenBackGoes(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say Kept.}{tool 0s}{say A false start}{wait 2s}{retract}{say The real one.}")
		w.pass(time.Second)
		w.want(root, "Worked for 2s · shell|Kept.||The real one.")
	})
}

func TestSHOW5ThreadsShareTheLimitFairly(t *testing.T) {
	scenario(t, func(w *world) {
		var talkers, clocks []message
		for range 6 {
			talkers = append(talkers, w.ask(strings.Repeat("{say word }{wait 1s}", 120)+"{say end}"))
			clocks = append(clocks, w.ask("{tool 3m}"))
		}
		w.pass(time.Minute)
		for i := range talkers {
			talker, clock := w.echo.Posts(talkers[i])[0], w.echo.Posts(clocks[i])[0]
			if time.Since(talker.At) > 10*time.Second || len(clock.Earlier) >= len(talker.Earlier) {
				w.Errorf("words last moved %v ago, with %d edits against a clock's %d", time.Since(talker.At), len(talker.Earlier), len(clock.Earlier))
			}
		}
		if slices.ContainsFunc(w.Calls("chat.update"), func(c slacktest.Call) bool { return c.Limited }) {
			w.Error("the edits in between ran into the limit")
		}
		w.want(w.ask("{say Quick}{wait 1s}{say .}"), "Quick.")
		w.pass(70 * time.Second)
		for _, root := range talkers {
			w.want(root, "Worked for 2m00s|"+strings.Repeat("word ", 120)+"end")
		}
	})
}

func TestSHOW5ABurstOfAnswersAllLand(t *testing.T) {
	scenario(t, func(w *world) {
		var roots []message
		for range 60 {
			roots = append(roots, w.Say(ana, general, w.echo.Mention()+" {say a}{wait 1s}{say b}"))
		}
		w.pass(2 * time.Minute)
		for _, root := range roots {
			w.want(root, "ab")
		}
	})
}

func TestSHOW6ALongAnswerContinues(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(strings.Repeat("{say "+strings.Repeat("A sentence. ", 500)+"}{wait 2s}", 5))
		w.pass(time.Minute)
		var bodies []string
		for _, m := range w.echo.Posts(root) {
			bodies = append(bodies, m.Body())
		}
		if len(bodies) != 4 || strings.Join(bodies, " ")+" " != strings.Repeat("A sentence. ", 2500) {
			w.Errorf("got %d messages: %.50q", len(bodies), bodies)
		}
	})
}

func TestSHOW7SecretsAreMaskedEvenInPieces(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("my key is " + apiKey + " {say It is " + apiKey[:10] + "}{wait 2s}{say " + apiKey[10:] + ", &lt;!here&gt;, sk}")
		w.pass(2 * time.Second)
		w.want(root, "It is [secret], <\u2060!here>, sk")
		w.wantPrompt("my key is [secret]")
	})
}

func TestSHOW5AnAnswerThatCannotBeEditedIsPosted(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say a}{wait 2s}{say b}")
		w.Inject(func(c slacktest.Call) (f slacktest.Fault) {
			if c.Method == "chat.update" {
				f.Code = "a_new_refusal"
			}
			return f
		})
		w.pass(10 * time.Second)
		w.want(root, "Working · 0s|a", "ab")
	})
}
