package unconfined_test

import (
	"testing"

	"go.uber.org/goleak"

	"parley/internal/sandbox/inside"
	"parley/internal/sandbox/sandboxtest"
	"parley/internal/sandbox/unconfined"
)

func TestMain(m *testing.M) {
	inside.Main()
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) { sandboxtest.Run(t, unconfined.Sandbox{}) }
