package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzCLIENT5AnyNameIsThatOfOneVisibleFile(f *testing.F) {
	for _, name := range []string{"chart.png", "../.envrc", `C:\nul.txt`, "COM¹ .a", "-rf\x00 . ", "\xff\u202e"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, given string) {
		name := portableName(given)
		plain := utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
		if !plain || !filepath.IsLocal(name) || strings.ContainsAny(name, `/\:`) || strings.ContainsAny(name[:1], ".-") {
			t.Errorf("got %q", name)
		}
		if again := portableName(name); again != name {
			t.Errorf("%q still needs to become %q", name, again)
		}
	})
}
