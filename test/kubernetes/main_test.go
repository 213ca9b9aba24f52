package kubernetes

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"parley/test/kubetest"
	"parley/test/pgtest"
)

func TestMain(m *testing.M) {
	code := m.Run()
	pgtest.Stop()
	if err := kubetest.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "stop the cluster:", err)
		code = 1
	}
	os.Exit(code)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, got string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(got, piece) {
			t.Errorf("%q is not in %.3000q", piece, got)
		}
	}
}
