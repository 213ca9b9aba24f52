package markdown

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	os.Exit(m.Run())
}

// answers are short, since each cut reads all that is left. A cut depends only on the blocks around it.
var answers = markdowntest.AnswerOf(10)

func within(limit int) func(string) bool { return func(s string) bool { return len(s) <= limit } }

func TestSHOW6Examples(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		limit int
		want  []string
	}{
		"nothing":       {" \n\n", 10, nil},
		"it fits":       {"\n\n  short\n", 10, []string{"  short"}},
		"a paragraph":   {"One. Two three.\n\nFour. Five six.", 26, []string{"One. Two three.", "Four. Five six."}},
		"a sentence":    {"One two three. Four five six.", 24, []string{"One two three.", "Four five six."}},
		"before a link": {"See this [a b. c](https://e.com) now", 28, []string{"See this", "[a b. c](https://e.com) now"}},
		"code": {
			"```go\none()\n\n  two()\n```\nDone.", 23, []string{"```go\none()\n\n```", "```go\n  two()\n```\nDone."},
		},
		"open code": {"```\none()\ntwo()\nthree()", 20, []string{"```\none()\ntwo()\n```", "```\nthree()"}},
		"a table":   {"|a|\n|-|\n|1|\n|2|\n|3|", 16, []string{"|a|\n|-|\n|1|\n|2|", "|a|\n|-|\n|3|"}},
	} {
		if got := Split(c.text, within(c.limit)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// code returns the lines inside fences, and how many fences are left open.
func code(s string) (lines []string, open int) {
	for _, f := range Read(s).Fences {
		for _, l := range f.lines {
			lines = append(lines, strings.TrimSuffix(s[l.Start:l.End], "\n"))
		}
		if len(f.lines) == 0 || f.lines[len(f.lines)-1].End == f.End {
			open++
		}
	}
	return lines, open
}

func TestSHOW6AnAnswerArrivesWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, limit := answers.Draw(t, "text"), rapid.IntRange(200, 3000).Draw(t, "limit")
		parts := Split(text, within(limit))
		var lines []string
		var rows int
		for _, part := range parts {
			inPart, open := code(part)
			if len(part) > limit || open > 0 {
				t.Fatalf("a part of %d bytes has %d open or empty fences: %q", len(part), open, part)
			}
			lines = append(lines, inPart...)
			for _, table := range Read(part).Tables {
				rows += table.Rows - 1
			}
		}
		if want, _ := code(text); !slices.Equal(lines, want) {
			t.Fatalf("the code became %q", lines)
		}
		if want := strings.Count(text, "| row |"); rows != want {
			t.Fatalf("%d of %d rows are still in a table", rows, want)
		}
		all := strings.Join(parts, "\x00")
		for _, piece := range slices.Concat(markdowntest.Links, markdowntest.Characters, []string{"longer-word", "`a b`"}) {
			if got, want := strings.Count(all, piece), strings.Count(text, piece); got != want {
				t.Fatalf("%q is there %d times, want %d", piece, got, want)
			}
		}
	})
}

func TestSHOW6AnyTextIsKeptAndFits(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"`", "```", "~~~", "\n", "\r\n", " ", "\t", "|", "|-|", ">", "- ", "[", "](", ")", "x", "é", "\u0301", ". ", "#",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 50, 400).Draw(t, "text"), "")
		limit := rapid.IntRange(4, 120).Draw(t, "limit")
		parts := Split(text, within(limit))
		for _, part := range parts {
			if len(part) > limit || !utf8.ValidString(part) {
				t.Fatalf("bad part %q", part)
			}
		}
		if got, want := strings.Count(strings.Join(parts, ""), "x"), strings.Count(text, "x"); got < want {
			t.Fatalf("%d of %d letters are left in %q", got, want, parts)
		}
	})
}

func TestSHOW4PartsOnScreenStayAsTheAnswerGrows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := answers.Draw(t, "text")
		so := Split(strings.ToValidUTF8(text[:rapid.IntRange(0, len(text)).Draw(t, "so far")], ""), within(1000))
		settled := so[:max(len(so)-2, 0)]
		if whole := Split(text, within(1000)); !slices.Equal(whole[:len(settled)], settled) {
			t.Fatalf("%q became %q", settled, whole)
		}
	})
}

func TestSHOW4AGrowingAnswerIsSplitAsAWholeOneIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := answers.Draw(t, "text")
		var splitter Splitter
		// A length that is less than the one before stands for words that are taken back.
		for _, length := range rapid.SliceOfN(rapid.IntRange(0, len(text)), 1, 6).Draw(t, "lengths") {
			so := strings.ToValidUTF8(text[:length], "")
			got, _ := splitter.SplitUpTo(math.MaxInt, so, within(1000))
			if want := Split(so, within(1000)); !slices.Equal(got, want) {
				t.Fatalf("the parts are %q, and not %q", got, want)
			}
		}
	})
}

func TestSHOW4SettledPartsAreNotSplitAgain(t *testing.T) {
	var checks int
	fits := func(s string) bool {
		checks++
		return len(s) <= 1000
	}
	const paragraph = "Some words, and then some more.\n\n"
	text := strings.Repeat(paragraph, 1500)
	var splitter Splitter
	splitter.SplitUpTo(math.MaxInt, text, fits)
	atFirst := checks
	splitter.SplitUpTo(math.MaxInt, text+paragraph, fits)
	if again := checks - atFirst; again > atFirst/10 {
		t.Errorf("one more paragraph took %d checks, and the whole text %d", again, atFirst)
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"`|\n |-|\n`", "> - ```\n>   a\n>   b\n", "a|b\n-|-\n1|2\n3|4", "![a](b) \t~~~\r\n"} {
		f.Add(seed, uint8(8))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		text = strings.ToValidUTF8(text, "")
		for _, at := range Read(text).Images {
			if text[at] != '!' {
				t.Fatalf("an image at %d", at)
			}
		}
		parts := Split(text, within(4+int(limit)))
		if got, want := strings.Count(strings.Join(parts, ""), "a"), strings.Count(text, "a"); got < want {
			t.Fatalf("%d of %d letters are left in %q", got, want, parts)
		}
		for _, part := range parts {
			if len(part) > 4+int(limit) || !utf8.ValidString(part) {
				t.Fatalf("bad part %q", part)
			}
		}
	})
}
