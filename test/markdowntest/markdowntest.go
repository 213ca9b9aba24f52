// Package markdowntest makes up answers for property tests.
package markdowntest

import (
	"flag"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// Seed makes the property tests repeatable. Call it from TestMain; -rapid.seed still chooses another.
func Seed() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Links and Characters are the pieces of an Answer that must never be cut.
var (
	Links = []string{
		"[the guide. Read it](https://example.com/a_(b)?c=d)",
		"https://example.com/path?q=1",
		"<https://example.com/x>",
	}
	Characters = []string{"👩‍👩‍👧", "🇳🇴", "e\u0301"}
)

func words() *rapid.Generator[string] {
	plain := []string{"word", "longer-word", "Ends.", "Really?", "日本語。", "**bold**", "`a b`", "a&b", "1<2"}
	pieces := slices.Concat(plain, Links, Characters)
	return joined(rapid.SampledFrom(pieces), " ", 60)
}

func joined(g *rapid.Generator[string], with string, most int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		n := rapid.IntRange(1, most).Draw(t, "count")
		return strings.Join(rapid.SliceOfN(g, n, n).Draw(t, "pieces"), with)
	})
}

func wrapped(format string, g *rapid.Generator[string]) *rapid.Generator[string] {
	return rapid.Map(g, func(s string) string { return fmt.Sprintf(format, s) })
}

// Answer makes well-formed Markdown with prose, headings, lists, tables and code. Every line of code holds "code".
func Answer() *rapid.Generator[string] { return AnswerOf(60) }

// AnswerOf is an Answer of at most so many blocks.
func AnswerOf(blocks int) *rapid.Generator[string] {
	code := rapid.SampledFrom([]string{"code()", "    code(1). More code", "// code 日本語", "# code", "code![0](1)"})
	return joined(rapid.OneOf(
		wrapped("Text %s", words()),
		rapid.Just("## A heading"),
		rapid.Just("***"),
		joined(rapid.SampledFrom(Characters), "", 80),
		joined(wrapped("- item %s", words()), "\n", 4),
		wrapped("```go\n%s\n```", joined(code, "\n", 120)),
		wrapped("````\n```code\n%s\n````", joined(code, "\n", 40)),
		wrapped("1. step\n\n   ~~~sh\n   %s\n   ~~~", joined(code, "\n   ", 60)),
		wrapped("> ```\n> %s\n> ```", joined(code, "\n> ", 60)),
		wrapped("| key | value |\n|---|---|\n%s", joined(rapid.Just("| row | 1. Two |"), "\n", 150)),
	), "\n\n", blocks)
}
