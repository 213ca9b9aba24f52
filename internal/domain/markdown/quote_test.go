package markdown

import "testing"

func TestNoLineLeavesAQuote(t *testing.T) {
	for text, want := range map[string]string{"": "", "a\n\nb": "> a\n> \n> b", "a\r\nb\rc": "> a\n> b\n> c"} {
		if got := Quote(text); got != want {
			t.Errorf("%q is quoted as %q, want %q", text, got, want)
		}
	}
}
