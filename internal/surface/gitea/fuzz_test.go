package gitea

import (
	"strings"
	"testing"
	"testing/iotest"

	"parley/internal/domain/forge"
)

func FuzzADiffGivesEachFileOnce(f *testing.F) {
	f.Add("diff --git a/x b/x\nnew file mode 100644\n@@ -0,0 +1 @@\n+a\n" +
		"diff --git \"a/\\303\" b/y\nrename to y\ndiff --git ")
	f.Fuzz(func(t *testing.T, text string) {
		files := 0
		err := readDiff(iotest.HalfReader(strings.NewReader(text)), func(file forge.File) bool {
			files++
			added, removed := strings.Count(file.Patch, "\n+"), strings.Count(file.Patch, "\n-")
			if len(file.Patch) > maxPatch || file.Patch != "" && (added != file.Added || removed != file.Removed) {
				t.Errorf("got %+v", file)
			}
			return true
		})
		if want := strings.Count("\n"+text, "\ndiff --git "); err != nil || files != want {
			t.Errorf("got %d files of %d: %v", files, want, err)
		}
	})
}
