package claude

import (
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// withOptions adds the model's effort, its web search and the life of its cache.
func withOptions(c sandbox.Command, spec runtime.Spec) sandbox.Command {
	if spec.Effort != "" {
		c.Args = append(c.Args, "--effort="+spec.Effort)
	}
	if spec.WebSearch {
		c.Args = append(c.Args, "--tools=WebSearch")
	}
	if spec.HourCache {
		// Subagents keep the cheaper five minutes, since they never wait for a person's reply.
		c.Env = append(c.Env, "CLAUDE_CODE_PROMPT_CACHE_TTL=1h")
	}
	return c
}
