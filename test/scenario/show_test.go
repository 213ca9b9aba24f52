package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/test/slacktest"
)

func TestSHOW1TheStatusLineFollowsTheWork(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{wait 10s}{tool 5m}{say done}")
		w.wantStatus(root, "is thinking")
		w.pass(5 * time.Second)
		w.wantStatus(root, "is thinking")
		for range 5 {
			w.pass(time.Minute)
			w.wantStatus(root, "is running a command")
		}
		w.pass(5 * time.Second)
		w.wantStatus(root, "")
		w.reply(ana, root, "{wait 1s}{fail}")
		w.wantStatus(root, "")
	})
}

func TestSHOW1AStatusLineThatFailsFailsNothing(t *testing.T) {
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
		root := w.Say(ana, general,
			w.echo.Mention()+" {say One}{wait 10ms}{say , then two.}{tool 10s}{say Three is}{wait 1h}")
		for _, c := range []struct {
			after time.Duration
			body  string
		}{{time.Millisecond, "One"}, {2 * time.Second, "One, then two."}, {10 * time.Second, "One, then two.\nThree is"}} {
			w.pass(c.after)
			if m := w.last(root); strings.TrimSpace(m.Progress()+"\n"+m.Body()) != c.body {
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
					w.wantStatus(root, "")
					m := w.echo.Posts(root)[0]
					if !slices.IsSortedFunc(append(m.Earlier, m),
						func(a, b message) int { return strings.Compare(a.Body(), b.Body()) }) {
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
		root := w.ask("{say - Kept.}{tool 0s}{say A false start}{wait 2s}{retract}{say The real one.}")
		w.pass(time.Second)
		w.want(root, "Worked for 2s · shell|- Kept.||The real one.")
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
				w.Errorf("words last moved %v ago, with %d edits against a clock's %d", time.Since(talker.At), len(talker.Earlier),
					len(clock.Earlier))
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
		root := w.ask("my key is " + apiKey + " {say It is " + apiKey[:10] + "}{wait 2s}{say " + apiKey[10:] +
			", &lt;!here&gt;, sk}")
		w.pass(2 * time.Second)
		w.want(root, "It is [secret], <\u2060!here>, sk")
		w.wantPrompt("my key is [secret]")
	})
}

func TestSHOW1ABusyTurnDoesNotSpendTheStopButtonsLimit(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask(strings.Repeat("{tool 1s}{wait 1s}", 28))
		w.pass(55 * time.Second)
		w.wantStatus(root, "")
	}, func(w *world) { w.stopButton = true })
}

func TestSHOW5ALimitOnReadingHoldsUpNoOtherThread(t *testing.T) {
	scenario(t, func(w *world) {
		w.FailOnce("chat.postMessage", slacktest.Fault{Lost: true})
		first := w.Say(ana, general, w.echo.Mention()+" {say one}")
		w.pass(500 * time.Millisecond)
		w.FailOnce("conversations.replies", slacktest.Fault{Status: 429})
		w.pass(600 * time.Millisecond)
		w.want(w.ask("{say two}"), "two")
		w.pass(time.Second)
		w.want(first, "one")
	})
}

func TestSHOW5RefusedEditsGrowRareAndDoNotDelayTheAnswer(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say a}{wait 2m}{say b}")
		w.FailFor(118*time.Second, slacktest.Fault{Code: "restricted_action"})
		w.pass(119 * time.Second)
		w.want(root, "Worked for 2m00s|ab")
		if n := len(w.Calls("chat.update")); n > 7 {
			w.Errorf("%d edits were tried", n)
		}
	})
}

// streamed asks in a new thread while another answer is live, so that this one begins as a stream.
func (w *world) streamed(orders string) message {
	w.ask("{tool 15m}")
	return w.ask(orders)
}

func (w *world) wantStreaming(in message, want bool) {
	w.Helper()
	if m := w.last(in); m.Streaming() != want || !strings.HasPrefix(m.Top(), label) {
		w.Errorf("%q: streaming is %t, want %t", m, m.Streaming(), want)
	}
}

func TestSHOW1SHOW7SHOW10AStreamGrowsAndSettles(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.streamed("{say Hello &lt;!he}{wait 2s}{say re&gt; &lt;}{wait 2s}{say @U0BEN&gt;}{tool 3s}{say Done.}")
		w.want(root, "Working · 0s|Hello")
		w.wantStatus(root, "is thinking")
		w.pass(4 * time.Second)
		const said = "Hello <\u2060!here> <\u2060@U0BEN>"
		w.want(root, "Working · 3s · shell · now: make test [secret] — Hello <\u2060!here> <\u2060@U0BEN>|"+said)
		w.wantStreaming(root, true)
		w.pass(2 * time.Second)
		w.want(root, "Worked for 7s · shell|Done.")
		w.wantStreaming(root, false)
		w.wantStatus(root, "")
		w.wantText(string(w.last(root).Metadata), "parley_post")
	})
}

func TestSHOW3AThreadThatOthersShareGetsNoStream(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{tool 1m}")
		root := w.say(ben, general, "Any ideas?")
		w.reply(ana, root, w.echo.Mention()+" {say One}{wait 5s}")
		w.wantStreaming(root, false)
		w.wantStreaming(w.say(ana, w.echo.DM(ana), "{say One}{wait 5s}"), true)
	})
}

func TestSHOW1SHOW4EditsCarryOnWhereAStreamCannot(t *testing.T) {
	long := strings.Repeat("A sentence. ", 790) + "End."
	for name, c := range map[string]struct {
		orders string
		after  time.Duration
		body   string
	}{
		"a retraction": {"{retract}{say b}", 0, "b"},
		"an image":     {"{say  !}{wait 1s}{say [x](https://e.com)}", 0, "a Image: [x](https://e.com)"},
		"its size":     {"{say " + long + "}", 0, "a" + long},
		"its age":      {"", 4 * time.Minute, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				root := w.streamed("{say a}{wait 2s}" + c.orders + "{wait 10m}")
				w.wantStreaming(root, true)
				w.pass(c.after + 5*time.Second)
				w.wantStreaming(root, false)
				w.wantStatus(root, "processing")
				if all := w.echo.Posts(root); len(all) != 1 || all[0].Body() != c.body {
					w.Errorf("got %.100q", all)
				}
			}, func(w *world) { w.stopButton = true })
		})
	}
}

func TestSHOW1WaitingForAPersonStopsAStream(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.streamed("{say a}{wait 2s}{wonder}")
		w.wantStreaming(root, true)
		w.pass(3 * time.Second)
		if m := w.echo.Posts(root)[0]; m.Streaming() || !strings.Contains(m.Top(), "Waiting for a person") {
			w.Errorf("got %q", m)
		}
		w.wantStatus(root, "")
	})
}

func TestSHOW4SHOW5AStreamOutlastsAnyFault(t *testing.T) {
	for _, method := range []string{"chat.startStream", "chat.appendStream", "chat.stopStream"} {
		for _, fault := range []slacktest.Fault{{Lost: true}, {Status: 503}, {Status: 429}, {Code: "a_new_refusal"}} {
			t.Run(fmt.Sprint(method, fault), func(t *testing.T) {
				scenario(t, func(w *world) {
					w.FailOnce(method, fault)
					root := w.streamed("{say a}{wait 2s}{say b}{wait 4s}{say c}")
					w.pass(8 * time.Second)
					w.want(root, "Worked for 6s|abc")
					w.wantStatus(root, "")
					m := w.last(root)
					if !slices.IsSortedFunc(append(m.Earlier, m),
						func(a, b message) int { return strings.Compare(a.Body(), b.Body()) }) ||
						slices.ContainsFunc(m.Earlier, func(m message) bool { return !strings.HasPrefix("abc", m.Body()) }) ||
						len(w.Calls(method)) == 0 {
						w.Errorf("it went through %q", m.Earlier)
					}
				})
			})
		}
	}
}

func TestSHOW1SHOW4AStreamIsSettledAfterACrash(t *testing.T) {
	for name, c := range map[string]struct {
		start slacktest.Fault
		down  time.Duration
	}{"open": {}, "started unknowingly": {start: slacktest.Fault{Lost: true}}, "expired": {down: 6 * time.Minute}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.ask("{tool 1h}")
				w.FailOnce("chat.startStream", c.start)
				root := w.Say(ana, general, w.echo.Mention()+" {say So far.}{wait 1h}")
				w.pass(500 * time.Millisecond)
				w.wantStreaming(root, true)
				w.crash()
				w.pass(c.down)
				w.start()
				w.pass(time.Second)
				w.want(root, "Cut short|So far.|"+wentDown)
				w.wantStreaming(root, false)
				w.wantStatus(root, "")
			})
		})
	}
}

func TestSHOW1SHOW4TheStopButtonEndsAStream(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.streamed("{say So far.}{wait 1h}")
		w.wantStreaming(root, true)
		w.echo.PressStop(ana, root)
		w.pass(time.Second)
		if m := w.echo.Posts(root)[0]; m.Body() != "So far." || !strings.Contains(m.Plain(), "topped") {
			w.Errorf("got %q", w.echo.Posts(root))
		}
		w.wantStatus(root, "")
	}, func(w *world) { w.stopButton = true })
}
