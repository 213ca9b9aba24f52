package textfile

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAFileIsTextAndTakesAnyValue(f *testing.F) {
	f.Add([]byte("# caf\xe9\r\nagents:\r\n  echo: {runtime: claude}\r\n"), "a: #b")
	f.Add([]byte("\xff\xfea\x00:\x00 \x001\x00"), "null")
	f.Add([]byte("{a: &x [1], b: *x}"), "two\nlines")
	f.Fuzz(func(t *testing.T, data []byte, value string) {
		text, err := Decode(data)
		if err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Errorf("it reads as %q", text)
		}
		if value == "" || !utf8.ValidString(value) {
			return
		}
		extended, err := Extend(data, Entry{Key: "added", Value: value})
		if err != nil {
			return
		}
		root, err := rootOf(string(extended))
		if err != nil {
			t.Fatalf("%q: %v", extended, err)
		}
		if _, got := lookUp(root, "added"); got == nil || got.Value != value {
			t.Errorf("%q lacks the value", extended)
		}
	})
}
