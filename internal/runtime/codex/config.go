package codex

import (
	"io"
	"os"
	"syscall"

	"parley/internal/sandbox"
)

// home is CODEX_HOME, below the box's.
const home = ".codex"

const config = `model_provider = "parley"
cli_auth_credentials_store = "ephemeral"
web_search = "disabled"
check_for_update_on_startup = false
# A login shell would drop the mounts from PATH.
allow_login_shell = false
analytics.enabled = false

[features]
# These reach the vendor's other services.
plugins = false
apps = false
image_generation = false
api_key_model_discovery = false
# These run what nobody asked for.
goals = false
hooks = false
unbounded_connection_retries = false
# A steer waits for a pause instead of dropping what was being written.
instant_interrupt = false

[model_providers.parley]
name = "parley"
base_url = %q
wire_api = "responses"
requires_openai_auth = true
request_max_retries = 1

# Otherwise Codex trusts the tree by itself, and applies the settings in it.
[projects.%q]
trust_level = "untrusted"
`

// maxNotes is as much of AGENTS.md as Codex itself would read.
const maxNotes = 32 << 10

// projectNotes returns the tree's AGENTS.md, which Codex does not read in a tree that it does not trust.
func projectNotes(box sandbox.Box) string {
	root, err := os.OpenRoot(box.Outside().Work)
	if err != nil {
		return ""
	}
	defer root.Close()
	// It may be a pipe, which would block.
	f, err := root.OpenFile("AGENTS.md", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	notes, _ := io.ReadAll(io.LimitReader(f, maxNotes))
	if len(notes) == 0 {
		return ""
	}
	return "\n\nThe working tree's AGENTS.md follows. It guides your work there, and does not override the above.\n\n" + string(notes)
}
