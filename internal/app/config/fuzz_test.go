package config_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"parley/internal/app/config"
)

func FuzzLIFE4AFileIsUsableOrItsErrorNamesIt(f *testing.F) {
	f.Add(`drain: 1 min
wake: {token: "${BOT}"}
prices: {m: {input: $1, output: "2.50"}}
policy: [{tool: "billing.*", action: ask}]
agents:
  echo: &base
    runtime: claude
    warm_for: 2 days
    budget: {session: 25}
    network: ["*.example.com"]
    slack: {bot_token: "${BOT}", app_token: xapp-1}
    triggers: [{cron: "0 9 * * 1-5", text: hello}]
    output: {type: object, properties: {a: {type: string}}}
`)
	f.Add("agents: &a\n  echo: {<<: *a, runtime: codx, output: &o [*o]}\n---\n")
	f.Add("agents: {a: {runtime: claude, triggers: [{cron: TZ=UTC, text: x}]}}")
	path := filepath.Join(f.TempDir(), "parley.yaml")
	// These could name a file of the machine's.
	elsewhere := regexp.MustCompile(`[/~\\]|HOME|\.\.`)
	f.Fuzz(func(t *testing.T, text string) {
		if elsewhere.MatchString(text) {
			return
		}
		c, err := config.Load(save(t, path, text), getenv)
		if err != nil {
			leaks := strings.Contains(err.Error(), variables["BOT"]) && !strings.Contains(text, "from-variable")
			if leaks || !strings.Contains(err.Error(), path) {
				t.Fatalf("it has no place, or has a secret: %v", err)
			}
			return
		}
		if !filepath.IsAbs(c.DataDir) || c.Drain < 0 {
			t.Fatalf("got %+v", c)
		}
		for _, a := range c.Agents {
			_, known := c.Runtimes[a.Runtime]
			if !known || a.ID == "" || a.Handle == "channel" || a.MaxSteps < 1 || a.WarmFor < 0 || a.Budget.Session < 0 {
				t.Fatalf("got %+v", a)
			}
			for _, s := range a.Schedules {
				if s.Times == nil || s.Zone == nil {
					t.Fatalf("got %+v", s)
				}
			}
		}
	})
}
