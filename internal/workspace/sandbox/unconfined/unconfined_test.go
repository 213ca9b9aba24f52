package unconfined_test

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/unconfined"
	"parley/test/sandboxtest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) { sandboxtest.Run(t, unconfined.Sandbox{}) }

func TestLIFE1TheProbeFailsASandboxThatConfinesNothing(t *testing.T) {
	err := box.Probe(t.Context(), unconfined.Sandbox{}, t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "read the host's files") {
		t.Errorf("got %v", err)
	}
}
