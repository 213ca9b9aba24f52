package codex

import (
	"context"
	"crypto/rand"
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
# The memory does not need these files, which change all the time.
sqlite_home = %q
# A login shell would drop the mounts from PATH.
allow_login_shell = false
tools.update_plan.enabled = true
` + quiet + `# These run what nobody asked for.
goals = false
hooks = false
unbounded_connection_retries = false
# The model would be told that what it learns reaches later conversations.
memories = false
# It would write the environment, with the token, where snapshots keep it.
shell_snapshot = false
# A steer waits for a pause instead of dropping what was being written.
instant_interrupt = false
# A search is then a call of its own, which the gateway can refuse without failing the turn.
standalone_web_search = true
default_mode_request_user_input = true
# What is typed into a terminal is not put to the policy. Without one, a command's input is closed.
unified_exec_tty = %t
` + toolFeatures + `
[model_providers.parley]
%s
wire_api = "responses"
supports_standalone_web_search = true
requires_openai_auth = true
%s

# Otherwise Codex trusts the tree by itself, and applies the settings in it.
[projects.%q]
trust_level = "untrusted"
`

// prepareHome writes the configuration and returns CODEX_HOME. On a plan that is the login's folder, with a link
// to the lasting memory.
func prepareHome(ctx context.Context, spec runtime.Spec) (string, error) {
	box := spec.Box
	in := box.Inside()
	settings := func(credentials string) []byte {
		sqliteHome := in.Scratch + "/codex-" + rand.Text()
		provider := providerSettings(spec) + patienceSettings(spec)
		terminals := !spec.Project.Guarded
		return fmt.Appendf(options(spec), config, credentials, sqliteHome, terminals, provider, toolServers(spec), in.Work)
	}
	if !spec.Plan {
		return in.Home + "/.codex", box.WriteFile(ctx, sandbox.Home, ".codex/config.toml", settings("ephemeral"))
	}
	const memory = ".codex/sessions"
	if err := box.WriteFile(ctx, sandbox.Login, "config.toml", settings("file")); err != nil {
		return "", err
	}
	if err := box.MakeFolder(ctx, sandbox.Home, memory); err != nil {
		return "", err
	}
	return in.Login, box.WriteLink(ctx, sandbox.Login, "sessions", in.Home+"/"+memory)
}
