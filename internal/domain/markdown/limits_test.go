package markdown

import (
	"regexp"
	"strings"
	"testing"

	"parley/test/markdowntest"
)

// A surface's own parser has no limits, so what ours leaves unread must not pass for harmless.
func TestSHOW7NothingHidesBehindTheLimits(t *testing.T) {
	deep := strings.Repeat(">", maxDepth+1)
	crowd := strings.Repeat("*", maxMarks+1)
	var stairs strings.Builder
	for i := range maxDepth + 4 {
		stairs.WriteString(strings.Repeat("  ", i) + "- a\n\n")
	}
	for name, text := range map[string]string{
		"two deep quotes":     deep + " `\n" + deep + "> @ana ![a](b) `",
		"a deep list":         stairs.String() + strings.Repeat("  ", maxDepth+4) + "@ana ![a](b)",
		"a crowded paragraph": "a " + crowd + " @ana ![a](b)",
		"crowded definitions": "@ana ![a]\n\n[a]: b\nc " + crowd,
		"spent references":    "[a]: " + strings.Repeat("x", maxReferenced) + "\n\n[a] @ana ![a]",
	} {
		if found := Find(text, regexp.MustCompile("(@)"), true); len(found) != 1 {
			t.Errorf("%s: found %d mentions", name, len(found))
		}
		if images := Read(text).Images; len(images) != 1 {
			t.Errorf("%s: found %d images", name, len(images))
		}
	}
}

func TestSHOW6CostlyAnswersAreSplitWholeWithFewChecks(t *testing.T) {
	for name, text := range markdowntest.Costly(32 << 10) {
		checks := 0
		parts := Split(text, func(s string) bool {
			checks++
			return len(s) <= 10_000
		})
		if got, want := strings.Count(strings.Join(parts, ""), "a"), strings.Count(text, "a"); got < want {
			t.Errorf("%s: %d of %d letters are left", name, got, want)
		}
		if checks > 60*len(parts) {
			t.Errorf("%s: %d checks for %d parts", name, checks, len(parts))
		}
	}
}

func TestSHOW6ALongIndentedCodeBlockLosesAllOfItsIndent(t *testing.T) {
	parts := Split("> ```\n"+strings.Repeat("> code\n", 2000)+"> ```", within(500))
	for _, part := range parts[1:] {
		if strings.Contains(part, ">") || !strings.HasPrefix(part, "```\n") || !strings.HasSuffix(part, "\n```") {
			t.Fatalf("got the part %q", part)
		}
	}
}
