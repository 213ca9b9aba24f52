package review

import (
	"strconv"
	"strings"
	"testing"

	"parley/internal/domain/forge"
)

func FuzzEachLineThatIsNumberedTakesAComment(f *testing.F) {
	f.Add("@@ -1,2 +1,3 @@ func\n a\n-b\n+c\n\\ No newline\n@@ -40 +41 @@\n+d")
	f.Fuzz(func(t *testing.T, patch string) {
		d := shownLines{"x": hunksOf(patch)}
		numbered := strings.Split(Numbered(patch), "\n")
		inHunk := false
		for i, line := range strings.Split(patch, "\n") {
			inHunk = inHunk || strings.HasPrefix(line, "@")
			prefix, kept := strings.CutSuffix(numbered[i], line)
			if !kept {
				t.Fatalf("%q became %q", line, numbered[i])
			}
			n, _ := strconv.Atoi(strings.TrimSpace(prefix))
			if inHunk && n > 0 && !d.has(forge.Lines{Path: "x", First: n, Last: n, Old: line[0] == '-'}) {
				t.Errorf("%q takes no comment", numbered[i])
			}
		}
	})
}
