package codex

import (
	"fmt"
	"strings"

	"parley/internal/gateway/tools"
	"parley/internal/runtime"
)

// toolFeatures are lines of the configuration's features.
const toolFeatures = `mcp_tool_list_changed = true
# Parley's own tools are always at hand. The other namespace's are loaded on demand.
code_mode.direct_only_tool_namespaces = ["mcp__parley"]
# Those are called from a script. While a call waits for approval, the model would otherwise be woken again and again.
code_mode.default_exec_yield_time_ms = 3600000
`

const toolServer = `
[mcp_servers.%s]
url = %q
bearer_token_env_var = "PARLEY_TOOLS_TOKEN"
default_tools_approval_mode = "approve"
tool_timeout_sec = %d
required = true
`

// toolServers gives the gateway as two servers, since Codex loads either all of a server's tools on demand or none.
func toolServers(spec runtime.Spec) string {
	timeout := int(runtime.ToolTimeout.Seconds())
	own := fmt.Sprintf(toolServer, "parley", spec.ToolsURL+"?"+tools.OnlyOwn, timeout)
	others := fmt.Sprintf(toolServer, "servers", spec.ToolsURL+"?"+tools.OnlyServers, timeout)
	// For this one model Codex needs the provider's tool_search to load a tool, and a proxy may drop that.
	if spec.Provider.NoBetas && strings.Contains(spec.Model, "gpt-5.5") {
		others += `omit_tools_from = ["deferred"]` + "\n"
	}
	return own + others
}
