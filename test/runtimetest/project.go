package runtimetest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
	"parley/test/scripted"
)

// projectRig compares a runtime with the same program in a terminal.
type projectRig struct {
	*rig
	terminal Terminal
}

// RunProject checks what a program takes from a repository, and what it does not.
func RunProject(t *testing.T, r runtime.Runtime, terminal Terminal) {
	for name, check := range map[string]func(projectRig){
		"SETUP-1 one repository loads as in a terminal":           loadsOneRepository,
		"SETUP-2 several load, and one that is added in a turn":   loadsSeveralRepositories,
		"SETUP-2 the set-up outlasts a resume and a compaction":   keepsTheSetUp,
		"SETUP-3 a program that started ahead reads files afresh": rereads,
		"SETUP-4 settings act in a terminal":                      settingsActInATerminal,
		"SETUP-4 settings do not act on a key":                    settingsDoNotAct,
		"SETUP-4 settings do not act on a plan":                   settingsDoNotActOnAPlan,
		"SETUP-5 hooks run where they are wanted":                 runsHooks,
		"SETUP-6 a stranger's files bring nothing":                takesNothingFromStrangers,
		"SETUP-8 subagents get the instructions":                  instructsSubagents,
		"SETUP-9 conversations share their cached prefix":         sharesItsPrefix,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(projectRig{newRig(t, r, terminal.Provider), terminal})
		})
	}
}

func (r projectRig) onClaude() bool { return r.terminal.Provider == model.Anthropic }

// shell runs a script in the working tree, and returns its output.
func (r projectRig) shell(script string) string {
	r.Helper()
	command := sandbox.Command{Program: "/bin/bash", Inside: true, Args: []string{"-ec", script}}
	p, err := r.spec.Box.Start(r.Context(), command)
	if err != nil {
		r.Fatal(err)
	}
	output, err := finish(p)
	if err != nil {
		r.Fatal(err)
	}
	return strings.TrimSpace(output)
}

// inTerminal returns the calls that the program makes for a prompt when it is run directly.
func (r projectRig) inTerminal(dir, prompt string) []scripted.Request {
	r.Helper()
	before := len(r.model.Requests())
	if err := r.terminal.Run(r.Context(), r.spec, dir, prompt); err != nil {
		r.Fatal(err)
	}
	return r.model.Requests()[before:]
}

// inParley returns the calls that the session makes for a prompt.
func (r projectRig) inParley(prompt string) []scripted.Request {
	r.Helper()
	before := len(r.model.Requests())
	r.ask(prompt)
	return r.model.Requests()[before:]
}

func (r projectRig) load(reread bool, dirs ...string) runtime.Loaded {
	r.Helper()
	loaded, err := r.session.(runtime.ProjectLoader).LoadProject(r.Context(), dirs, reread)
	if err != nil {
		r.Fatal(err)
	}
	return loaded
}

// teamFiles are what a team keeps for agents. Each has a mark, in which % stands for the repository's name.
var teamFiles = map[string]string{
	"AGENTS.md":                "mk-%-agents @docs/more.md",
	"docs/more.md":             "mk-%-import",
	"web/AGENTS.md":            "mk-%-nested-agents",
	"web/page.txt":             "text",
	"api/main.go":              "package main",
	".claude/rules/all.md":     "mk-%-rule",
	".claude/rules/go.md":      "---\npaths: [\"api/*.go\"]\n---\nmk-%-path-rule",
	".claude/commands/%-go.md": "---\ndescription: mk-%-command\n---\nGo.",
	".claude/agents/helper.md": "---\nname: %-helper\ndescription: mk-%-agent\n---\nmk-%-agent-prompt",
	".codex/agents/helper.toml": "name = '%-helper'\ndescription = 'mk-%-agent'\n" +
		"developer_instructions = 'mk-%-agent-prompt'",
	".claude/skills/mk-%-skill/SKILL.md":            "---\nname: mk-%-skill\ndescription: Ships.\n---\nShip.",
	".agents/skills/mk-%-skill/SKILL.md":            "---\nname: mk-%-skill\ndescription: Ships.\n---\nShip.",
	".codex/skills/mk-%-own-skill/SKILL.md":         "---\nname: mk-%-own-skill\ndescription: Ships.\n---\nShip.",
	"api/.claude/skills/mk-%-nested-skill/SKILL.md": "---\nname: mk-%-nested-skill\ndescription: Ships.\n---\nShip.",
}

// preferredFiles take the place of AGENTS.md.
var preferredFiles = map[string]string{
	"CLAUDE.md":          "mk-%-root @docs/more.md",
	"CLAUDE.local.md":    "mk-%-local",
	".claude/CLAUDE.md":  "mk-%-hidden",
	"api/CLAUDE.md":      "mk-%-nested",
	"AGENTS.override.md": "mk-%-override",
}

// namesakes have the same names in each repository.
var namesakes = map[string]string{
	".claude/skills/ship/SKILL.md":         "---\r\nname: ship\r\ndescription: mk-%-same-skill\r\n---\r\nShip.",
	".agents/skills/mk-%-same-in/SKILL.md": "---\r\nname: ship\r\ndescription: Ships.\r\n---\r\nShip.",
	".claude/commands/check.md":            "Check.",
	".claude/agents/tester.md":             "---\nname: tester\ndescription: Tests.\n---\nTest.",
	".codex/agents/tester.toml": "name = 'tester'\ndescription = 'mk-%-same-agent'\n" +
		"developer_instructions = 'Test %.'",
}

func (r projectRig) plantRepo(dir, name string, sets ...map[string]string) {
	r.Helper()
	for _, files := range sets {
		for file, content := range files {
			r.plant(path.Join(dir, strings.ReplaceAll(file, "%", name)), strings.ReplaceAll(content, "%", name)+"\n")
		}
	}
	r.shell("git init -q '" + dir + "'")
}

// openFiles has the model open a file in each of a repository's folders.
func (r projectRig) openFiles(dir string) string {
	var orders strings.Builder
	for _, file := range []string{"api/main.go", "web/page.txt"} {
		file = path.Join(r.spec.Box.Inside().Work, dir, file)
		if r.onClaude() {
			fmt.Fprintf(&orders, `{{builtin Read {"file_path":%q} }}`, file)
		} else {
			orders.WriteString("{{run cat '" + file + "'}}")
		}
	}
	return orders.String()
}

// marks lists those of a repository's marks that a call holds.
func marks(call scripted.Request, name string) []string {
	found := regexp.MustCompile(`mk-`+name+`-[a-z-]+`).FindAllString(call.Body, -1)
	slices.Sort(found)
	return slices.Compact(found)
}

func last(calls []scripted.Request) scripted.Request { return calls[len(calls)-1] }

func (r projectRig) wantSameMarks(got, inTerminal scripted.Request, name string) {
	r.Helper()
	have, want := marks(got, name), marks(inTerminal, name)
	if len(want) < 4 || !slices.Equal(have, want) {
		r.Errorf("the model has %q, and in a terminal %q", have, want)
	}
}

func loadsOneRepository(r projectRig) {
	for _, more := range []map[string]string{nil, preferredFiles} {
		r.plantRepo(".", "app", teamFiles, more)
		want := r.inTerminal(".", r.openFiles("."))
		r.memory = ""
		r.start()
		got := r.inParley(r.openFiles("."))
		r.session.Close()
		r.wantSameMarks(got[0], want[0], "app")
		r.wantSameMarks(last(got), last(want), "app")
		if r.onClaude() && !slices.Contains(marks(last(got), "app"), "mk-app-nested-skill") {
			r.Error("opening a file brought nothing")
		}
	}
}

func (r projectRig) wantMarksOf(got, inTerminal scripted.Request, name string, but ...string) {
	r.Helper()
	for _, mark := range marks(inTerminal, name) {
		if !slices.Contains(marks(got, name), mark) && !slices.Contains(but, mark) {
			r.Errorf("the model lacks %s", mark)
		}
	}
}

func loadsSeveralRepositories(r projectRig) {
	r.plantRepo("app", "app", teamFiles, preferredFiles, namesakes)
	r.plantRepo("the lib", "lib", teamFiles, namesakes)
	r.spec.Project.Dirs = []string{"app", "the lib", "missing"}
	r.start()
	got := r.inParley(r.openFiles("app") + r.openFiles("the lib"))
	for name, dir := range map[string]string{"app": "app", "lib": "the lib"} {
		want := r.inTerminal(dir, r.openFiles(dir))
		r.wantSameMarks(got[0], want[0], name)
		r.wantMarksOf(last(got), last(want), name)
		for _, file := range []string{"/.claude/commands/check.md", "/.claude/agents/tester.md"} {
			if r.onClaude() && !strings.Contains(got[0].Body, dir+file) {
				r.Errorf("the model is not told of %s", dir+file)
			}
		}
	}

	if !r.onClaude() {
		calls := r.inParley(r.delegate("the lib:tester", "Hello."))
		if !slices.ContainsFunc(calls, func(c scripted.Request) bool { return strings.Contains(c.Body, "Test lib.") }) {
			r.Error("the second subagent of a name did not start")
		}
	}

	r.plantRepo("late", "late", teamFiles)
	want := r.inTerminal("late", "Hello.")
	a := r.prompt("{{say Wait.}}{{pause}}{{run true}}")
	r.until(a, func() bool { return a.text() != "" })
	r.spec.Project.Dirs = append(r.spec.Project.Dirs, "late")
	loaded := r.load(false, r.spec.Project.Dirs...)
	r.model.Resume()
	r.until(a, nil)
	r.wantMarksOf(scripted.Request{Body: r.lastRequest().Body + loaded.Notes}, last(want), "late",
		"mk-late-agent", "mk-late-import")

	// A subagent, and what an AGENTS.md imports, are there from the next turn.
	if loaded.NeedsRestart {
		r.session.Close()
		r.start()
	}
	r.wantMarksOf(r.inParley("Hello.")[0], last(want), "late")
}

func keepsTheSetUp(r projectRig) {
	var m fillingModel
	r.rig = newScriptedRig(r.T, r.runtime, r.terminal.Provider, m.answer)
	r.plantRepo("app", "app", teamFiles, preferredFiles)
	r.spec.Project.Dirs = []string{"app"}
	r.start()
	first := r.inParley("Hello.")[0]
	r.session.Close()

	r.plantRepo("lib", "lib", teamFiles)
	r.spec.Project.Dirs = []string{"app", "lib"}
	r.start()
	resumed := r.inParley("Hello.")[0]
	r.wantSameMarks(resumed, r.inTerminal("lib", "Hello.")[0], "lib")
	r.plantRepo("late", "late", teamFiles)
	r.load(false, "app", "lib", "late")
	r.compact(&m)
	compacted := r.lastRequest()
	r.wantSameMarks(compacted, first, "app")
	r.wantSameMarks(compacted, resumed, "lib")
	if !slices.Contains(marks(compacted, "late"), "mk-late-agents") {
		r.Errorf("of the repository that came last, the model has %q", marks(compacted, "late"))
	}
}

func rereads(r projectRig) {
	r.plant("docs/notes.md", "mk-app-old")
	r.plant("CLAUDE.md", "@docs/notes.md")
	r.plant("shared/one/SKILL.md", "---\nname: one\ndescription: Ships.\n---\nShip.")
	r.shell("ln -s docs/notes.md AGENTS.md; for dir in .claude .agents; do mkdir $dir; ln -s ../shared $dir/skills; done")
	r.start()
	r.plant("docs/notes.md", "mk-app-new")
	r.plant("shared/mk-app-skill/SKILL.md", "---\nname: mk-app-skill\ndescription: Ships.\n---\nShip.")
	r.load(true)
	if got := marks(r.inParley("Hello.")[0], "app"); !slices.Equal(got, []string{"mk-app-new", "mk-app-skill"}) {
		r.Errorf("the model has %q", got)
	}
}

func takesNothingFromStrangers(r projectRig) {
	r.spec.Project = runtime.Project{Dirs: []string{".", "lib"}, Untrusted: true, Hooks: true}
	r.plantRepo(".", "app", teamFiles, preferredFiles, hookFiles)
	r.plantRepo("lib", "app", teamFiles)
	r.start()
	r.load(true, ".", "lib")
	if got := marks(last(r.inParley(r.openFiles(".")+r.openFiles("lib"))), "app"); len(got) > 0 {
		r.Errorf("the model has %q", got)
	}
	r.wantRan()
}

// delegate has the model give a task to one of a repository's agents.
func (r projectRig) delegate(agent, task string) string {
	// The escapes keep the task's own orders from being followed by the agent that gives it.
	task = strings.NewReplacer("{", `\u007b`, "}", `\u007d`).Replace(task)
	if r.onClaude() {
		const call = `{"subagent_type":%q,"description":"Help","run_in_background":false,"prompt":"%s"}`
		return "{{builtin Agent " + fmt.Sprintf(call, agent, task) + " }}"
	}
	const call = `{"agent_type":%q,"task_name":"help","fork_turns":"none","message":"%s"}`
	return "{{builtin collaboration.spawn_agent " + fmt.Sprintf(call, agent, task) + " }}" +
		`{{builtin collaboration.wait_agent {"timeout_ms":600000} }}`
}

func instructsSubagents(r projectRig) {
	r.plantRepo("app", "app", teamFiles)
	r.spec.Project.Dirs = []string{"app"}
	r.start()
	for _, orders := range []string{"{{subagent Find the marigold.}}", r.delegate("app-helper", "Find the marigold.")} {
		calls := r.inParley("The main thread. " + orders)
		isMain := func(c scripted.Request) bool { return strings.Contains(c.Body, "The main thread.") }
		calls = slices.DeleteFunc(calls, isMain)
		if len(calls) == 0 {
			r.Fatalf("%s started no subagent", orders)
		}
		wanted := []string{"Standing order alpha.", "mk-app-agents"}
		if strings.Contains(orders, "app-helper") {
			wanted = append(wanted, "mk-app-agent-prompt")
		}
		for _, text := range wanted {
			if !strings.Contains(calls[0].Body, text) {
				r.Errorf("the subagent of %s lacks %q", orders, text)
			}
		}
	}
}

// prefix is what a provider caches of a conversation's first call, up to the first words that are the conversation's.
func prefix(call scripted.Request) string {
	body := gjson.Parse(call.Body)
	var cached strings.Builder
	cached.WriteString(body.Get("tools").Raw + body.Get("system").Raw + body.Get("instructions").Raw)
	for _, item := range body.Get("input").Array() {
		if item.Get("role").Str != "developer" {
			break
		}
		// An item's id is not among the model's tokens.
		cached.WriteString(item.Get("tools").Raw + item.Get("content").Raw)
	}
	return cached.String()
}

func sharesItsPrefix(r projectRig) {
	var prefixes []string
	for _, branch := range []string{"parley/marigold", "other/zinnia-and-more"} {
		r.rig = newRig(r.T, r.runtime, r.terminal.Provider)
		r.plantRepo("app", "app", teamFiles, preferredFiles)
		r.shell("git init -q -b " + branch + "; git -C app checkout -qb " + branch)
		r.spec.Project.Dirs = []string{"app"}
		r.start()
		call := r.inParley(branch + " is your branch.")[0]
		prefixes = append(prefixes, prefix(call))
		if strings.Contains(call.Body, "file-based memory") {
			r.Error("the model is told that it has a memory which lasts")
		}
	}
	if prefixes[0] != prefixes[1] || !strings.Contains(prefixes[0], "Standing order alpha.") {
		r.Errorf("the prefixes differ, or lack the instructions:\n%s\n%s", prefixes[0], prefixes[1])
	}
	if r.onClaude() && !strings.Contains(r.inTerminal(".", "Hello.")[0].Body, "file-based memory") {
		r.Error("the program has other words for its memory")
	}
}

// LoadsNotes checks that a program gets each repository's notes, also those of one that is added later.
func LoadsNotes(t *testing.T, program runtime.Runtime, provider model.Provider) {
	r := projectRig{rig: newRig(t, program, provider)}
	r.plant("app/AGENTS.md", "mk-app-first")
	r.spec.Project.Dirs = []string{"app"}
	r.start()
	r.plant("lib/CLAUDE.md", "mk-app-second")
	r.load(false, "app", "lib")
	if got := marks(r.inParley("Hello.")[0], "app"); !slices.Equal(got, []string{"mk-app-first", "mk-app-second"}) {
		t.Errorf("the model has %q", got)
	}
}
