package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/test/slacktest"
)

// staleness is how long each word took to reach the screen, and each final answer.
type staleness struct{ words, finals []time.Duration }

// measure starts turns a second apart in one channel. Each says a word every second, and ends with its last.
func (w *world) measure(turns, words int) (s staleness) {
	var roots []message
	for range turns {
		roots = append(roots, w.Say(ana, general, w.echo.Mention()+" "+strings.Repeat("{wait 1s}{say word }", words)))
		w.pass(time.Second)
	}
	w.pass(time.Duration(words)*time.Second + 2*time.Minute)
	for _, root := range roots {
		w.want(root, fmt.Sprintf("Worked for %dm%02ds|", words/60,
			words%60)+strings.TrimSpace(strings.Repeat("word ", words)))
		saidAt := func(word int) time.Time { return root.At.Add(time.Duration(word) * time.Second) }
		m, seen := w.last(root), 0
		for _, version := range append(m.Earlier, m) {
			for shown := strings.Count(version.Body(), "word"); seen < shown; seen++ {
				s.words = append(s.words, version.At.Sub(saidAt(seen+1)))
			}
		}
		s.finals = append(s.finals, m.At.Sub(saidAt(words)))
	}
	slices.Sort(s.words)
	slices.Sort(s.finals)
	return s
}

func percentile(sorted []time.Duration, p int) float64 {
	return sorted[(len(sorted)*p+99)/100-1].Seconds()
}

func refuseStreams(w *world) {
	w.Inject(func(c slacktest.Call) (f slacktest.Fault) {
		if c.Method == "chat.startStream" {
			f.Code = "channel_type_not_supported"
		}
		return f
	})
}

// With -v this prints the figures, and adds the runs that are only there for them.
func TestSHOW3SHOW5Staleness(t *testing.T) {
	for _, c := range []struct {
		turns   int
		streams bool
		// These are bounds in seconds. A word waits for one round of the turns that share its budget,
		// and at worst for their final answers too.
		p95, worst, final float64
	}{{1, true, 2, 2, 1}, {10, false, 14, 27, 1}, {10, true, 5, 18, 1}, {50, false, 70, 120, 60},
		{50, true, 60, 110, 60}} {
		if !testing.Verbose() && (c.turns > 10 || !c.streams) {
			continue
		}
		t.Run(fmt.Sprintf("turns=%d,streams=%t", c.turns, c.streams), func(t *testing.T) {
			scenario(t, func(w *world) {
				if !c.streams {
					refuseStreams(w)
				}
				s := w.measure(c.turns, 120)
				w.Logf("words: p50 %.1f s, p95 %.1f s, worst %.1f s; final answer: p50 %.1f s, worst %.1f s; %d streams",
					percentile(s.words, 50), percentile(s.words, 95), percentile(s.words, 100),
					percentile(s.finals, 50), percentile(s.finals, 100), len(w.Calls("chat.stopStream")))
				if percentile(s.words, 95) > c.p95 || percentile(s.words, 100) > c.worst || percentile(s.finals, 100) > c.final {
					w.Errorf("the bounds are %+v", c)
				}
				if slices.ContainsFunc(w.Calls(""),
					func(c slacktest.Call) bool { return c.Limited && strings.HasSuffix(c.Method, "Stream") }) {
					w.Error("a stream ran into a limit")
				}
			})
		})
	}
}
