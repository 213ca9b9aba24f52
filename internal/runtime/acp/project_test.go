package acp_test

import (
	"testing"

	"parley/internal/gateway/model"
	"parley/internal/runtime/acp"
	"parley/test/runtimetest"
)

func TestSETUP2OpenCodeGetsEachRepositorysNotes(t *testing.T) {
	t.Parallel()
	runtimetest.LoadsNotes(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)), model.Anthropic)
}

func TestSETUP6OpenCodeTakesNothingFromAFork(t *testing.T) {
	t.Parallel()
	runtimetest.OpenCodeTakesNothingFromStrangers(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)))
}

func TestSETUP4OpenCodeIgnoresSettingsInItsOwnFolder(t *testing.T) {
	t.Parallel()
	runtimetest.OpenCodeIgnoresItsOwnFolder(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)))
}
