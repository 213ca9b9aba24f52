package codex_test

import (
	"fmt"
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
)

const (
	ownRules = `prefix_rule(pattern = ["touch"], decision = "allow")`
	// typing starts a shell, which is approved, and then types a command into it.
	typing = `{{builtin exec const shell = await tools.exec_command({cmd: "sh; sleep 30", tty: %t, yield_time_ms: 250});
		text(await tools.write_stdin({session_id: shell.session_id, chars: "touch slipped\n"})) }}`
)

func TestGRANT4CodexHasNoWayToRunACommandUnasked(t *testing.T) {
	runtimetest.Guarded(t, codex.New(runtimetest.Program(t, codex.Release)), model.OpenAI,
		map[string]string{".codex/rules/default.rules": ownRules},
		runtimetest.Way{Prompt: fmt.Sprintf(typing, true), Fails: "TTY execution is disabled"},
		runtimetest.Way{Prompt: fmt.Sprintf(typing, false), Fails: "stdin is closed"})
}
