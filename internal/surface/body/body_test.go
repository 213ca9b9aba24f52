package body_test

import (
	"slices"
	"testing"

	"parley/internal/surface/body"
)

func TestFACT3OnlyWhatThePageHidesIsLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		"a<!-- b\r\nc -->d":        "ad",
		"a\n<!-- b\n\nc":           "a\n",
		"<div>\\<!-- b --></div>":  "<div>\\</div>",
		"> - <!-- b -->c":          "> - c",
		"`<!-- b -->`":             "`<!-- b -->`",
		`\<!-- b -->`:              `\<!-- b -->`,
		"a <!-- b\n\nseen\n\n-->":  "a <!-- b\n\nseen\n\n-->",
		"Done" + body.Tag("a key"): "Done\n\n",
	} {
		if got := body.Shown(text); got != want {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestFACT4LinksAreFoundInMarkdownAndHTML(t *testing.T) {
	got := body.Links("![shot](https://h/a) <img width=1 src='/b?x=1&amp;y=2'> [log][1] (https://h/d), `![no](e)`\n\n" +
		"<!-- ![no](f) -->\n\n[![](https://h/g)](https://h/g)\n\n<video src=\"https://h/i\"></video>\n\n[1]: https://h/c")
	want := []body.Link{
		{URL: "https://h/a", Embedded: true}, {URL: "/b?x=1&y=2", Embedded: true}, {URL: "https://h/c"},
		{URL: "https://h/d"}, {URL: "https://h/g", Embedded: true}, {URL: "https://h/i", Embedded: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestASuggestionCannotEndItsOwnBlock(t *testing.T) {
	for text, want := range map[string]string{
		"":         "```suggestion\n```",
		"a\n":      "```suggestion\na\n```",
		"```\n@al": "````suggestion\n```\n@al\n````",
	} {
		if got := body.Suggestion(text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
