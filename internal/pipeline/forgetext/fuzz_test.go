package forgetext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzAPlainLogHasItsLinesAndNoCodes(f *testing.F) {
	f.Add("2027-01-02T03:04:05.6Z \x1b[31mFAIL\x1b[0m\r\n10%\r100%\n\x1b]0;never closed\nnext\u202e\xff")
	f.Fuzz(func(t *testing.T, log string) {
		plain := Plain(log)
		isCode := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf) }
		if !utf8.ValidString(plain) || strings.ContainsFunc(plain, isCode) ||
			strings.Count(plain, "\n") != strings.Count(strings.TrimSuffix(log, "\n"), "\n") {
			t.Errorf("got %q", plain)
		}
	})
}
