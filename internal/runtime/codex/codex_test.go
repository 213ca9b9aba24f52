package codex_test

import (
	"testing"

	"go.uber.org/goleak"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) {
	runtimetest.Run(t, codex.New(runtimetest.Program(t, codex.Release)), model.OpenAI)
}
