package diff

import (
	"strings"
	"testing"
)

func FuzzAnyPatchIsReadWithTrueCounts(f *testing.F) {
	f.Add("diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1,2 @@\n+a\n+b\n\\ No newline")
	f.Add("diff --git \"a/\\303\" b/y\nrename from \"\\303\"\nrename to y\n@@ -9 +9 @@\n-a\n b\ndiff --git \n")
	f.Fuzz(func(t *testing.T, patch string) {
		set := parse(patch)
		if want := strings.Count("\n"+patch, "\ndiff --git "); len(set.Files) != min(want, MaxFiles) {
			t.Errorf("got %d files of %d", len(set.Files), want)
		}
		for _, file := range set.Files {
			kinds := map[Kind]int{}
			for _, line := range file.Lines() {
				kinds[line.Kind]++
			}
			if !file.LeftOut && (kinds[Inserted] != file.Added || kinds[Removed] != file.Removed) {
				t.Errorf("%+v has the lines %v", file, kinds)
			}
		}
		if again := parse(set.Patch()); len(again.Files) != len(set.Files) {
			t.Errorf("%d files come back as %d", len(set.Files), len(again.Files))
		}
	})
}
