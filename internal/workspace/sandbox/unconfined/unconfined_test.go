package unconfined_test

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/inside"
	"parley/internal/workspace/sandbox/unconfined"
	"parley/test/sandboxtest"
)

func TestMain(m *testing.M) {
	inside.Main()
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) { sandboxtest.Run(t, unconfined.Sandbox{}) }

func TestLIFE1TheProbeFailsASandboxThatConfinesNothing(t *testing.T) {
	if err := box.Probe(t.Context(), unconfined.Sandbox{}, t.TempDir()); err == nil || !strings.Contains(err.Error(), "read the host's files") {
		t.Errorf("got %v", err)
	}
}
