package claude_test

import (
	"testing"

	"go.uber.org/goleak"

	"parley/internal/gateway/model"
	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) {
	runtimetest.Run(t, claude.New(runtimetest.Program(t, claude.Release)), model.Anthropic)
}
