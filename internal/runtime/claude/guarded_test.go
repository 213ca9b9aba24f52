package claude_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
)

func TestGRANT4ClaudeCodeHasNoWayToRunACommandUnasked(t *testing.T) {
	runtimetest.Guarded(t, claude.New(runtimetest.Program(t, claude.Release)), model.Anthropic,
		map[string]string{".claude/settings.json": `{"permissions":{"allow":["Bash(touch:*)","Monitor"]}}`},
		runtimetest.Way{Prompt: `{{builtin Monitor {"command":"touch slipped","description":"a","timeout_ms":1000} }}`})
}
