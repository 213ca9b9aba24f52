package codex

import (
	"crypto/rand"
	"errors"
	"fmt"

	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

const quiet = `check_for_update_on_startup = false
analytics.enabled = false

[features]
# These reach the vendor's other services.
plugins = false
apps = false
image_generation = false
api_key_model_discovery = false
`

const config = `model_provider = "parley"
cli_auth_credentials_store = %q
web_search = "disabled"
# The memory does not need these files, which change all the time.
sqlite_home = %q
# A login shell would drop the mounts from PATH.
allow_login_shell = false
` + quiet + `# These run what nobody asked for.
goals = false
hooks = false
unbounded_connection_retries = false
# It would write the environment, with the token, where snapshots keep it.
shell_snapshot = false
# A steer waits for a pause instead of dropping what was being written.
instant_interrupt = false
default_mode_request_user_input = true
code_mode.direct_only_tool_namespaces = ["mcp__parley"]

[model_providers.parley]
name = "parley"
%s
wire_api = "responses"
requires_openai_auth = true
request_max_retries = 1

[mcp_servers.parley]
url = %q
bearer_token_env_var = "PARLEY_TOOLS_TOKEN"
default_tools_approval_mode = "approve"
tool_timeout_sec = %d
required = true

# Otherwise Codex trusts the tree by itself, and applies the settings in it.
[projects.%q]
trust_level = "untrusted"
`

// prepareHome writes the configuration and returns CODEX_HOME. On a plan that is the login's folder, with a link to the lasting memory.
func prepareHome(spec runtime.Spec) (string, error) {
	in, out := spec.Box.Inside(), spec.Box.Outside()
	settings := func(credentials string) []byte {
		var baseURL string
		if spec.ModelURL != "" {
			baseURL = fmt.Sprintf("base_url = %q", spec.ModelURL)
		}
		return fmt.Appendf(nil, config, credentials, in.Scratch+"/codex-"+rand.Text(), baseURL, spec.ToolsURL, int(runtime.ToolTimeout.Seconds()), in.Work)
	}
	if !spec.Plan {
		return in.Home + "/.codex", sandbox.Plant(out.Home, ".codex/config.toml", settings("ephemeral"))
	}
	const memory = ".codex/sessions"
	return in.Login, errors.Join(sandbox.Plant(out.Login, "config.toml", settings("file")),
		sandbox.PlantFolder(out.Home, memory), sandbox.PlantLink(out.Login, "sessions", in.Home+"/"+memory))
}

// maxNotes is as much of AGENTS.md as Codex itself would read.
const maxNotes = 32 << 10

// projectNotes returns the tree's AGENTS.md, which Codex does not read in a tree that it does not trust.
func projectNotes(box sandbox.Box) string {
	notes := sandbox.Read(box.Outside().Work, "AGENTS.md", maxNotes)
	if len(notes) == 0 {
		return ""
	}
	return "\n\nThe working tree's AGENTS.md follows. It guides your work there, and does not override the above.\n\n" + string(notes)
}
