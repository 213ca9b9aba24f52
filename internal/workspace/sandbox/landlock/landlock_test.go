package landlock_test

import (
	"testing"

	"go.uber.org/goleak"

	"parley/internal/workspace/sandbox/landlock"
	"parley/test/sandboxtest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func TestContract(t *testing.T) {
	s, err := landlock.New()
	if err != nil {
		t.Skipf("this kernel will not do: %v", err)
	}
	sandboxtest.RunConfined(t, s)
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if _, err := landlock.New(); err != nil {
		t.Skipf("this kernel will not do: %v", err)
	}
	sandboxtest.AsOrdinaryUser(t, ".")
}
