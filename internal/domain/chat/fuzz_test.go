package chat

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzATitleIsOneShortLineOfText(f *testing.F) {
	f.Add("<@U1> hi\n```\ncode\n```\n# Fix [the **build**](https://example.com)\x00\xff")
	f.Add(strings.Repeat("é word ", 40))
	f.Fuzz(func(t *testing.T, message string) {
		title := Title(message)
		if !utf8.ValidString(title) || utf8.RuneCountInString(title) > MaxTitle ||
			strings.ContainsFunc(title, unicode.IsControl) || title != strings.TrimSpace(title) {
			t.Errorf("the title is %q", title)
		}
	})
}
