package chat

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPAGE1ATitleIsAMessagesFirstWords(t *testing.T) {
	for message, want := range map[string]string{
		"@echo @scout: why is `make test` **red**?\nIt began today.": "why is make test red?",
		"Hi!\n\n- read [the log](https://example.com/x)":             "Hi! read the log",
		"> forwarded\n```\ncode\n```\n## Explain this":               "Explain this",
		"```go\nfunc main() {}\n```":                                 "func main() {}",
		"a\u202eb\x00c":                                              "a b c",
		"@echo":                                                      "",
		strings.Repeat("word ", 30):                                  strings.Repeat("word ", 14) + "word…",
	} {
		if got := Title(message); got != want {
			t.Errorf("Title(%q) = %q, want %q", message, got, want)
		}
	}
}

func TestPAGE5TitlesAndCutsOfAnyTextKeepTheirLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	pieces := []string{"a", "word ", "日本語", "\n", "```", "> ", "@x ", "[", "](u)", "**", "\x1b", "🙂"}
	for range 2000 {
		var text string
		for range random.IntN(200) {
			text += pieces[random.IntN(len(pieces))]
		}
		title := Title(text)
		if !utf8.ValidString(title) || utf8.RuneCountInString(title) > MaxTitle || strings.ContainsAny(title, "\n\x1b") {
			t.Fatalf("Title(%q) = %q", text, title)
		}
		limit := 60 + random.IntN(300)
		cut := ClipMiddle(text, limit)
		start, end, _ := strings.Cut(cut, Gap)
		if len(cut) > limit || !utf8.ValidString(cut) || !strings.HasPrefix(text, start) || !strings.HasSuffix(text, end) {
			t.Fatalf("ClipMiddle(%q, %d) = %q", text, limit, cut)
		}
	}
}
