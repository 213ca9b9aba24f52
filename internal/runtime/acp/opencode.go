package acp

import (
	_ "embed"
	"fmt"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/runtime/pinned"
	"parley/internal/workspace/sandbox"
)

// OpenCodeRelease is the ACP program that Parley is tested with.
var OpenCodeRelease = pinned.Release{Name: "opencode", Version: "1.19.5", Builds: map[string]pinned.Build{
	"amd64": {
		Archive:   "opencode-linux-x64/-/opencode-linux-x64-1.19.5.tgz",
		Integrity: "sha512-i1qh7VooLGML9xX6ud93y0JA8j/1aPeDYRKjsmYXrJX1TjIWHgBBMkEbEJPZthpWbsJg//XfBgR6Kb7+NPaJiQ==",
		Program:   "bin/opencode",
	},
	"arm64": {
		Archive:   "opencode-linux-arm64/-/opencode-linux-arm64-1.19.5.tgz",
		Integrity: "sha512-u2HFRI6v1nNMVKiV34An8XrGBxJeZ+RCg2tYu3SqlGODKqKsr5RoEbaX1tnsfGb+rETh9AJVX9kS8dSZXPufsA==",
		Program:   "bin/opencode",
	},
}}

// openCodeConfig switches off what acts unasked: updates, sharing, a call for the title, and its own snapshots.
// Subagents are off too: opencode does not report their calls, and waits for ever when one needs permission.
const openCodeConfig = `{"model":"{provider}/{model}","enabled_providers":["{provider}"],
"autoupdate":false,"share":"disabled","snapshot":false,"agent":{"title":{"disable":true}},
"permission":{"question":"deny","websearch":"deny","task":"deny","external_directory":{"{work}/*":"allow"},
"bash":"ask","edit":"ask","read":"ask","glob":"ask","grep":"ask","webfetch":"ask"},
"experimental":{"mcp_timeout":%d,"continue_loop_on_deny":true},"instructions":["{instructions}","{notes}"],
"provider":{"{provider}":{"npm":"{library}","options":{"baseURL":"{model_url}{api_path}","apiKey":"{token}"},
"models":{"{model}":{{limit}"attachment":true,"modalities":{"input":["text","image"],"output":["text"]}}}}}}`

// openCodePreload mends two faults of opencode's.
//
//go:embed opencode.js
var openCodePreload string

// openCodeLibraries are built into opencode.
var openCodeLibraries = map[model.Kind]string{
	model.KindAnthropic: "@ai-sdk/anthropic",
	model.KindOpenAI:    "@ai-sdk/openai",
	model.KindChat:      "@ai-sdk/openai-compatible",
}

// maxOutput is the most that opencode asks for in one answer.
const maxOutput = 32_000

// openCodeProvider fills in how opencode speaks to a provider.
func openCodeProvider(mode model.Mode) []string {
	var path, limit string
	if mode.Kind == model.KindAnthropic {
		path = "/v1"
	}
	// Without a limit, opencode does not compact the history of a model that it does not know.
	if mode.ContextWindow > 0 {
		output := min(mode.ContextWindow/4, maxOutput)
		limit = fmt.Sprintf(`"limit":{"context":%d,"output":%d},`, mode.ContextWindow, output)
	}
	library := openCodeLibraries[mode.Kind]
	return []string{"{provider}", string(mode.Kind), "{library}", library, "{api_path}", path, "{limit}", limit}
}

// OpenCode is `opencode acp`.
func OpenCode(program string) Runtime {
	config := fmt.Sprintf(openCodeConfig, runtime.ToolTimeout.Milliseconds())
	env := []string{
		"OPENCODE_CONFIG_CONTENT=" + config,
		"OPENCODE_PURE=1",
		// Its own server is on the localhost that people's terminals share.
		"OPENCODE_SERVER_PASSWORD={token}",
		"BUN_INSPECT_PRELOAD={preload}",
		// The watcher serves only opencode's own screens, and hangs when the user has no inotify instance left.
		"OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER=1",
	}
	disabled := []string{
		"MODELS_FETCH", "DEFAULT_PLUGINS", "PROJECT_CONFIG", "EXTERNAL_SKILLS", "CLAUDE_CODE", "LSP_DOWNLOAD",
	}
	for _, feature := range disabled {
		env = append(env, fmt.Sprintf("OPENCODE_DISABLE_%s=1", feature))
	}
	return Runtime{
		Command:        sandbox.Command{Program: program, Args: []string{"acp"}, Env: env},
		Models:         map[model.Kind]string{model.KindAnthropic: "claude-sonnet-5-5", model.KindOpenAI: "gpt-6.1-sol"},
		Memory:         ".local/share/opencode",
		placeholders:   openCodeProvider,
		preload:        openCodePreload,
		settings:       []string{".config/opencode", ".opencode"},
		obeysItsFolder: true,
		Files: map[string]string{
			// Without these files opencode downloads its plugin kit at each start.
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`,
		},
	}
}
