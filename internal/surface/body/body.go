// Package body reads and writes the Markdown of descriptions and comments, in the same way for every forge.
package body

import (
	"regexp"
	"sort"
	"strings"

	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

var commentStart = regexp.MustCompile(`(<!--)`)

// Shown is a body without its HTML comments, which people do not see on the page and so did not mean an agent to read.
func Shown(raw string) string {
	text := strings.ReplaceAll(raw, "\r\n", "\n")
	starts := markdown.Find(text, commentStart, true)
	if len(starts) == 0 {
		return text
	}
	html, sure := markdown.RawHTML(text)
	var hidden []markdown.Span
	end := 0
	lastClose := strings.LastIndex(text, "-->")
	for _, s := range starts {
		if s.Start < end || sure && !within(html, s.Start) {
			continue
		}
		switch {
		case s.Start < lastClose:
			end = s.Start + strings.Index(text[s.Start:], "-->") + len("-->")
		case sure, s.Start == 0, text[s.Start-1] == '\n':
			end = len(text)
		default:
			continue
		}
		hidden = append(hidden, markdown.Span{Start: s.Start, End: end})
	}
	return markdown.Replace(text, hidden, func(string) string { return "" })
}

// within reports whether one of the spans, which are in order, holds an offset.
func within(spans []markdown.Span, at int) bool {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].End > at })
	return i < len(spans) && spans[i].Start <= at
}

// maxText leaves room for a post's other parts within 64 KiB, which is what GitHub takes.
const maxText = 55_000

// Fits reports whether Markdown fits in one post, also once it is quiet.
func Fits(text string) bool { return len(text) <= maxText && len(surface.Quiet(text)) <= maxText }

// Tag ends a post, unseen, so that the post can be found by its key.
func Tag(key string) string { return "\n\n<!-- parley:" + surface.Digest(key) + " -->" }

// HasTag reports whether a post ends in a key's tag. Anyone can copy a tag, so the caller checks the post's author.
func HasTag(raw, key string) bool {
	return strings.HasSuffix(strings.TrimSpace(raw), strings.TrimSpace(Tag(key)))
}

// Suggestion is the block that offers text in place of a comment's lines. Empty text deletes them.
func Suggestion(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return fence + "suggestion\n" + text + fence
}
