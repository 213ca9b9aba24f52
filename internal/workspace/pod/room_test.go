package pod

import (
	"os"
	"path/filepath"
	"testing"

	"parley/internal/workspace/sandbox"
)

func TestPOD2EachPodOnABaseAsksForThatBasesRoom(t *testing.T) {
	spec := sandbox.Spec{Base: t.TempDir(), Dir: t.TempDir()}
	if got := roomFor(spec); got != 0 {
		t.Errorf("a base with no list of its files takes %d bytes", got)
	}
	must(t, os.Mkdir(filepath.Join(spec.Base, "work"), 0o755))
	must(t, os.WriteFile(filepath.Join(spec.Base, "work/file"), []byte("content"), 0o644))
	_, err := lasting(spec.Base).Capture(t.Context())
	must(t, err)
	for range 2 {
		if got := roomFor(spec); got != 4096+int64(len("content")) {
			t.Errorf("a base with one file takes %d bytes", got)
		}
	}
}
