package kubernetes

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/test/kubetest"
	"parley/test/sandboxtest"
)

// filler is a script that makes as many files of 5 kB as it is told, which compress about as source code does.
const filler = `perl -e 'for $d (1..%d/100) { mkdir $d; for $f (1..100) { open F, ">$d/$f"; ` +
	`print F map { int(rand(500)) . " lorem ipsum dolor\n" } 1..230 } }'`

// TestFirstCommandInAPod gives the figures in docs/performance.md. It asserts nothing of them.
func TestFirstCommandInAPod(t *testing.T) {
	if os.Getenv("MEASURE") == "" {
		t.Skip("MEASURE is not set")
	}
	for _, c := range []struct {
		files           int
		spare, registry bool
	}{{50_000, true, false}, {1000, false, false}, {50_000, false, false}, {50_000, false, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			// As in the project of `make bench ONLY=ready`, git tracks about a quarter of the files and ignores the rest.
			tracked := c.files / 400 * 100
			commit := "echo packages > .gitignore; " + fmt.Sprintf(filler, tracked)
			setup := "mkdir packages; cd packages; " + fmt.Sprintf(filler, c.files-tracked)
			settings := fmt.Sprintf("    setup: %q\n", setup)
			if !c.spare {
				settings += "    spare_for: 0s\n"
			}
			s := startPodServer(t, podSetup{registry: c.registry, commit: commit}, settings)
			var times []time.Duration
			if c.registry {
				// This thread has the image pushed, and the next has the node pull it.
				s.chat.ask("claude", "{{say Built.}}").answers("Built.")
				kubetest.Eventually(t, "the base has its image", func() bool { return strings.Contains(s.Log(), baseHasImage) })
			}
			for i := range 6 {
				if c.spare {
					kubetest.Eventually(t, "a spare is ready", func() bool {
						return strings.Count(s.Log(), "a spare is ready") >= i
					})
				}
				began := time.Now()
				th := s.chat.ask("claude", "{{run echo first $((6*7))}}")
				if i == 0 {
					th.shows("first 42")
				}
				sandboxtest.Eventually(t, "the command has run", func() bool { return strings.Contains(th.text(), "first 42") })
				times = append(times, time.Since(began).Round(10*time.Millisecond))
				th.answers("first 42")
			}
			if strings.Contains(s.Log(), "nodes cannot keep a base") {
				t.Error("a Pod was sent its base")
			}
			// The first thread has waited for the build, or for the pull.
			rest := slices.Sorted(slices.Values(times[1:]))
			t.Logf("p50 %v of %v, after a first of %v", rest[len(rest)/2], rest, times[0])
		})
	}
}
