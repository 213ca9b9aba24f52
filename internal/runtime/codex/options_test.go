package codex_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/codex"
	"parley/test/runtimetest"
)

func TestMODEL7MODEL8MODEL9TheOptionsReachTheModel(t *testing.T) {
	t.Parallel()
	runtimetest.TakesOptions(t, codex.New(runtimetest.Program(t, codex.Release)), model.OpenAI)
}
