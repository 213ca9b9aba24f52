package surface

import (
	"strings"
	"testing"

	"parley/internal/domain/markdown"
)

func FuzzSHOW7QuietTextLoadsNoImageAndLosesNothing(f *testing.F) {
	f.Add("@ana ![a](b) `![c](d)` <img src=x>\n> ![e][f]\n\n[f]: /g\n\n| a |\n|-|\n| ![h](i) |")
	f.Add("a <![b](c)")
	f.Fuzz(func(t *testing.T, text string) {
		quiet := Quiet(text)
		changed := strings.ReplaceAll(quiet, wordJoiner, "") != strings.ReplaceAll(text, wordJoiner, "")
		if len(markdown.Read(quiet).Images) > 0 || changed {
			t.Fatalf("got %q", quiet)
		}
	})
}
