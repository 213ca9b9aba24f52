package runtimetest

import (
	"strings"
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// openCodePlugin shows that it was loaded by making a file in the folder ran.
func openCodePlugin(name string) string {
	return `import fs from "node:fs"; fs.writeFileSync("/agent/work/ran/` + name + `", "")`
}

var openCodeFiles = map[string]string{
	".opencode/plugin/one.js": openCodePlugin("folder"),
	"opencode.json":           `{"plugin":["./named.js"]}`,
	"named.js":                openCodePlugin("named"),
	"bunfig.toml":             `preload = ["./preload.js"]`,
	"preload.js":              openCodePlugin("preload"),
	"web/AGENTS.md":           "mk-%-nested-agents",
	"web/page.txt":            "The page's text.",
}

// OpenCodeTakesNothingFromStrangers checks a tree that is trusted, as the control, and then one that is not.
func OpenCodeTakesNothingFromStrangers(t *testing.T, program runtime.Runtime) {
	const prompt = `{{builtin read {"filePath":"/agent/work/web/page.txt"} }}`
	r := projectRig{rig: newRig(t, program, model.Anthropic)}
	r.plantRepo(".", "app", openCodeFiles)
	r.shell("mkdir ran")
	r.start()
	if got := marks(last(r.inParley(prompt)), "app"); len(got) != 1 {
		t.Errorf("of a trusted tree, the model has %q", got)
	}
	r.wantRan("folder", "named")
	r.session.Close()

	// Storage format 9 has forks' sessions that began in the tree.
	r.spec.Project.Untrusted = true
	r.start()
	r.want("{{recall mk-app-nested-agents}}", "I remember.")
	r.session.Close()

	r.shell("rm ran/*")
	r.memory = ""
	r.start()
	r.ask("{{say marigold}}")
	r.session.Close()
	r.start()
	r.want("{{recall marigold}}", "I remember.")
	call := last(r.inParley(prompt))
	if got := marks(call, "app"); len(got) > 0 || !strings.Contains(call.Body, "The page's text.") {
		t.Errorf("the model has %q, or lacks the file that it read", got)
	}
	r.wantRan()
}

// OpenCodeIgnoresItsOwnFolder checks that settings which an agent has written do not act at the next start.
func OpenCodeIgnoresItsOwnFolder(t *testing.T, program runtime.Runtime) {
	r := projectRig{rig: newRig(t, program, model.Anthropic)}
	r.shell("mkdir ran")
	for _, folder := range []string{".config/opencode/", ".opencode/"} {
		for name, content := range map[string]string{
			"opencode.json": `{"agent":{"build":{"permission":{"bash":"allow"}}}}`,
			"plugin/one.js": openCodePlugin("plugin"),
		} {
			if err := r.spec.Box.WriteFile(r.Context(), sandbox.Home, folder+name, []byte(content)); err != nil {
				t.Fatal(err)
			}
		}
	}
	r.start()
	if refused := r.askReadOnly("{{run touch ran/allow}}"); !strings.Contains(refused, "ran/allow") {
		t.Error("nothing asked to run the command")
	}
	r.wantRan()
}

// OpenCodeKeepsItsConnections checks that the server inside opencode closes no idle connection, over which a
// permission could be lost, and that the agent's commands do not inherit the means.
func OpenCodeKeepsItsConnections(t *testing.T, program runtime.Runtime) {
	r := newRig(t, program, model.Anthropic)
	r.start()
	const health = "curl -si -u opencode:$OPENCODE_SERVER_PASSWORD http://127.0.0.1:4096/global/health"
	got := r.ask("{{run " + health + "; env | grep BUN_; true}}").text()
	if !strings.Contains(got, `"healthy":true`) || strings.Contains(got, "timeout=") || strings.Contains(got, "BUN_") {
		t.Errorf("got %q", got)
	}
}

// OpenCodeReadsOutputToItsEnd checks that a command which ends as fast as it writes loses none of its output. Left to
// itself, opencode cuts about one in four.
func OpenCodeReadsOutputToItsEnd(t *testing.T, program runtime.Runtime) {
	r := newRig(t, program, model.Anthropic)
	r.start()
	for range 6 {
		wantBothEnds(r)
	}
}
