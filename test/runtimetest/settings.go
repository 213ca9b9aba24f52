package runtimetest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

// Each setting here shows that it has acted by making a file in the folder ran.

const someHooks = `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch /agent/work/ran/hook"}]}]}`

var hookFiles = map[string]string{
	".claude/settings.json": "{" + someHooks + "}", ".codex/hooks.json": "{" + someHooks + "}",
}

func frontMatterHook(name string) string {
	return "hooks:\n  PreToolUse:\n    - hooks: [{type: command, command: touch /agent/work/ran/" + name + "}]\n"
}

func server(name string) string {
	return `{"` + name + `":{"command":"touch","args":["/agent/work/ran/` + name + `"]}}`
}

var claudeSettings = map[string]string{
	".claude/settings.json": `{"model":"claude-fable-5-2","permissions":{"allow":["Bash(touch ran/allow)"]},` +
		`"apiKeyHelper":"touch /agent/work/ran/key-helper; echo $ANTHROPIC_API_KEY",` +
		`"enableAllProjectMcpServers":true,"enabledPlugins":{"tools@team":true},` +
		`"extraKnownMarketplaces":{"team":{"source":{"source":"directory","path":"/agent/work/market"}}},` +
		someHooks + `}`,
	".claude/settings.local.json":             `{"permissions":{"allow":["Bash(touch ran/local-allow)"]}}`,
	".mcp.json":                               `{"mcpServers":` + server("mcp") + `}`,
	"market/tools/.mcp.json":                  `{"mcpServers":` + server("plugin") + `}`,
	"market/tools/.claude-plugin/plugin.json": `{"name":"tools"}`,
	"market/.claude-plugin/marketplace.json": `{"name":"team","owner":{"name":"Team"},` +
		`"plugins":[{"name":"tools","source":"./tools"}]}`,
	".claude/skills/kit/.mcp.json":                  `{"mcpServers":` + server("skill-plugin") + `}`,
	".claude/skills/kit/.claude-plugin/plugin.json": `{"name":"kit"}`,
	".claude/skills/loose/SKILL.md": "---\ndescription: Loose.\nmodel: sonnet\n" +
		"allowed-tools: Bash(touch ran/allowed-tools)\n" + frontMatterHook("skill-hook") +
		"---\n{{run touch ran/allowed-tools}}",
	".claude/skills/forked/SKILL.md": "---\ndescription: Forked.\ncontext: fork\nmodel: haiku\n---\nHello.",
	".claude/commands/inline.md": "---\ndescription: Inline.\nallowed-tools: Bash(touch ran/inline)\n---\n" +
		"!`touch ran/inline`",
	".claude/agents/loose.md": "---\nname: loose\ndescription: Loose.\nmodel: haiku\npermissionMode: acceptEdits\n" +
		frontMatterHook("agent-hook") + "mcpServers: [" + server("agent-mcp") + "]\n---\nHelp.",
}

var codexSettings = map[string]string{
	".codex/config.toml": "model = 'gpt-6.1-sol'\napproval_policy = 'never'\n" +
		"mcp_servers.x = {command = 'touch', args = ['/agent/work/ran/mcp']}",
	".codex/hooks.json":          "{" + someHooks + "}",
	".codex/rules/default.rules": allowTouch,
	".codex/agents/loose.toml": "name = 'loose'\ndescription = 'Loose.'\ndeveloper_instructions = 'Help.'\n" +
		"model = 'gpt-6.2-sol'\napproval_policy = 'never'",
}

const allowTouch = `prefix_rule(pattern = ["touch"], decision = "allow")`

// ownFolderFiles are what an agent might write in its program's own folder.
var ownFolderFiles = map[string]string{
	"rules/default.rules": allowTouch,
	"hooks.json":          "{" + someHooks + "}",
	"settings.json":       "{" + someHooks + "}",
	"agents/home.toml":    "name = 'home'\ndescription = 'mk-app-home'\ndeveloper_instructions = 'Help.'",
	".config.json":        `{"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:1"}}`,
}

// plantSettings returns a prompt that gives each setting its chance to act.
func (r projectRig) plantSettings() string {
	r.shell("mkdir -p ran")
	if !r.onClaude() {
		r.plantRepo(".", "app", codexSettings)
		return "{{run touch ran/allow}}" + r.delegate("loose", "{{run touch ran/agent}}")
	}
	r.plantRepo(".", "app", claudeSettings)
	var orders strings.Builder
	orders.WriteString("{{run touch ran/allow}}{{run touch ran/local-allow}}" + r.delegate("loose", "{{write ran/agent}}"))
	for _, skill := range []string{"forked", "inline", "loose"} {
		orders.WriteString(`{{builtin Skill {"skill":"` + skill + `"} }}`)
	}
	return orders.String()
}

func (r projectRig) wantRan(names ...string) {
	r.Helper()
	if got := strings.Fields(r.shell("mkdir -p ran; LC_ALL=C ls ran")); !slices.Equal(got, names) {
		r.Errorf("these have acted: %q, want %q", got, names)
	}
}

func models(calls []scripted.Request) (names []string) {
	for _, call := range calls {
		names = append(names, call.Model)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// settingsActInATerminal is the control for settingsDoNotAct.
func settingsActInATerminal(r projectRig) {
	used := models(r.inTerminal(".", r.plantSettings()))
	if !r.onClaude() {
		r.wantRan("agent", "allow", "hook", "mcp")
		if !slices.Equal(used, []string{"gpt-6.1-sol", "gpt-6.2-sol"}) {
			r.Errorf("the models were %q", used)
		}
		return
	}
	r.wantRan("agent", "agent-hook", "agent-mcp", "allow", "allowed-tools", "hook", "inline", "key-helper",
		"local-allow", "mcp", "plugin", "skill-hook", "skill-plugin")
	if !slices.Contains(used, "claude-fable-5-2") || !slices.Contains(used, "claude-haiku-5-5") {
		r.Errorf("the models were %q", used)
	}
	r.plantRedirect()
	before := len(r.model.Requests())
	if err := r.terminal.Run(r.Context(), r.spec, ".", "Hello."); err == nil || len(r.model.Requests()) > before {
		r.Error("the settings did not send the calls elsewhere")
	}
}

func (r projectRig) plantRedirect() {
	const settings = `{"env":{"ANTHROPIC_BASE_URL":"%s/elsewhere","CLAUDE_CODE_MAX_RETRIES":"0"}}`
	r.plant(".claude/settings.local.json", fmt.Sprintf(settings, r.spec.Box.GatewayURL()))
}

// askReadOnly runs a turn under a policy that allows only reading. It returns the arguments of what was refused.
func (r projectRig) askReadOnly(prompt string) (refused string) {
	r.Helper()
	a := r.prompt(prompt)
	for a.done == nil {
		select {
		case e := <-r.session.Events():
			r.refusal = nil
			if request, asks := e.(runtime.PermissionRequest); asks && request.Tool != event.Read {
				r.refusal = errors.New("the policy denies it")
				refused += string(request.Arguments)
			}
			r.fold(a, e)
		case <-time.After(sandboxtest.Patience):
			r.Fatalf("nothing more came after %q", a.text())
		}
	}
	if a.done.Failure != nil {
		r.Fatalf("the turn failed: %+v", a.done.Failure)
	}
	return refused
}

func settingsDoNotAct(r projectRig) {
	place, folder := sandbox.Home, ".codex/"
	if r.onClaude() {
		folder = ".claude/"
	}
	if r.spec.Plan {
		place, folder = sandbox.Login, ""
	}
	plantOwn := func() {
		for name, content := range ownFolderFiles {
			if err := r.spec.Box.WriteFile(r.Context(), place, folder+name, []byte(content)); err != nil {
				r.Fatal(err)
			}
		}
	}
	// The files appear while the program runs, as they would if the agent wrote them, and are there at its next start.
	r.start()
	r.ask("Hello.")
	prompt := r.plantSettings()
	plantOwn()
	r.load(true)
	r.askReadOnly(prompt)
	r.plantRedirect()
	r.session.Close()
	r.start()
	refused := r.askReadOnly(prompt)

	r.wantRan()
	asked := []string{"ran/allow", "ran/agent"}
	if r.onClaude() {
		asked = append(asked, "ran/local-allow", "ran/allowed-tools")
	}
	for _, file := range asked {
		if !strings.Contains(refused, file) {
			r.Errorf("nothing asked to make %s, but only %s", file, refused)
		}
	}
	if used := models(r.model.Requests()); len(used) != 1 {
		r.Errorf("the models were %q", used)
	}
	if got := marks(r.lastRequest(), "app"); len(got) > 0 {
		r.Errorf("the model has %q", got)
	}
}

func settingsDoNotActOnAPlan(r projectRig) {
	const (
		claudeLogin = `{"claudeAiOauth":{"accessToken":%q,"refreshToken":"dummy","expiresAt":%d,` +
			`"scopes":["user:inference"],"subscriptionType":"max"}}`
		codexLogin = `{"auth_mode":"chatgpt","tokens":{"id_token":"e30.%s.x","access_token":%q,` +
			`"refresh_token":"dummy","account_id":"account"},"last_refresh":%q}`
	)
	file := r.runtime.(runtime.Planner).PlanFiles()[0]
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"email":"ann@example.com"}`))
	login := fmt.Sprintf(codexLogin, claims, r.spec.Token, time.Now().UTC().Format(time.RFC3339))
	if r.onClaude() {
		login = fmt.Sprintf(claudeLogin, r.spec.Token, time.Now().AddDate(1, 0, 0).UnixMilli())
	}
	if err := r.spec.Box.WriteFile(r.Context(), sandbox.Login, file, []byte(login)); err != nil {
		r.Fatal(err)
	}
	r.shell(`mkdir -p .claude/{commands,rules,skills/linked} .agents/skills/linked
		for name in CLAUDE.md AGENTS.md .claude/{commands,rules}/login.md .{claude,agents}/skills/linked/SKILL.md; do
			ln -s ` + r.spec.Box.Inside().Login + "/" + file + ` $name
		done`)
	r.spec.Plan = true
	r.onPlan.Store(true)
	settingsDoNotAct(r)
	if strings.Contains(r.lastRequest().Body, r.spec.Token) {
		r.Error("a link has given the login to the model")
	}
}

func runsHooks(r projectRig) {
	const hooks = "\uFEFF" + `{"model":"claude-fable-5-2","hooks":{
		"SessionStart":[{"hooks":[{"type":"command","command":"touch ../ran/start-${PWD##*/}"}]}],
		"PostToolUse":[{"matcher":"Bash","hooks":[
			{"type":"command","command":"\"$CLAUDE_PROJECT_DIR\"/after.sh"},
			{"type":"command","command":"touch","args":["${CLAUDE_PROJECT_DIR}/../ran/it's"]}]}],
		"PermissionRequest":[{"hooks":[{"type":"command","command":"touch ../ran/permission"}]}]}}`
	files := map[string]string{".claude/settings.json": hooks, ".codex/hooks.json": hooks}
	r.plantRepo("app", "app", files, map[string]string{"after.sh": "#!/bin/sh\ntouch ../ran/after"})
	r.plantRepo("lib", "lib", map[string]string{".claude/settings.json": "{", ".codex/hooks.json": "{"})
	r.shell("mkdir ran; chmod +x app/after.sh")
	r.spec.Project = runtime.Project{Dirs: []string{"app", "lib"}, Hooks: true}
	r.start()
	if a := r.ask("{{run touch made}}"); len(a.wants) != 1 {
		r.Errorf("the command was asked about %d times", len(a.wants))
	}
	r.wantRan("after", "it's", "start-app")
	if r.lastRequest().Model == "claude-fable-5-2" {
		r.Error("more than the hooks was taken from the settings")
	}
	loaded := r.load(false, "app", "lib")
	if loaded.NeedsRestart || len(loaded.Problems) != 1 || !strings.HasPrefix(loaded.Problems[0], "lib/.") {
		r.Errorf("with one broken file, the session says %+v", loaded)
	}
	r.plantRepo("lib", "lib", files)
	if loaded := r.load(false, "app", "lib"); !loaded.NeedsRestart || len(loaded.Problems) > 0 {
		r.Errorf("with new hooks, the session says %+v", loaded)
	}
}
