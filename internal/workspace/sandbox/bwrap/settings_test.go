package bwrap_test

import (
	"testing"

	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
)

func TestSETUP4AnImageBringsNoSettingsForTheRuntimes(t *testing.T) {
	root := sandbox.Root{Env: imageEnv, Dir: newRoot(t, smallImage+`mkdir etc/claude-code etc/opencode etc/tool
		touch etc/claude-code/managed-settings.json etc/opencode/opencode.json etc/tool/config.toml
		ln -s tool etc/codex`)}
	box := sandboxtest.Open(t, boxes(t), sandbox.Spec{Root: root})
	want(t, box, "echo /etc/*/*", "/etc/tool/config.toml")
}
