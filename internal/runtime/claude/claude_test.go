package claude_test

import (
	"testing"

	"go.uber.org/goleak"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/internal/workspace/sandbox/inside"
	"parley/test/runtimetest"
)

func TestMain(m *testing.M) {
	inside.Main()
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) {
	runtimetest.Run(t, claude.New(runtimetest.Program(t, claude.Release)), model.Anthropic)
}
