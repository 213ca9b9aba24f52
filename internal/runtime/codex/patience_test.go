package codex_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
)

func TestWAIT5OnAPlanTheProgramRetriesAndSaysWhy(t *testing.T) {
	t.Parallel()
	runtimetest.RetriesOnAPlan(t, codex.New(runtimetest.Program(t, codex.Release)), model.OpenAI)
}
