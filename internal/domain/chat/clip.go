package chat

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Clip shortens s to at most limit bytes, between characters, and marks the cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := max(limit-len(ellipsis), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// ClipStart is Clip, keeping the end of s.
func ClipStart(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	start := len(s) - max(limit-len(ellipsis), 0)
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return ellipsis + s[start:]
}

// Gap stands where ClipMiddle has cut.
const Gap = "\n[… the middle is left out …]\n"

// ClipMiddle shortens s to at most limit bytes, and keeps its start and its end. The end gets the larger part, since
// that is where a build or a test run gives its verdict.
func ClipMiddle(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	room := limit - len(Gap)
	if room <= 0 {
		return Clip(s, limit)
	}
	end := room * 3 / 8
	start := len(s) - (room - end)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return s[:end] + Gap + s[start:]
}

// Visible puts text on one line, and spells out the characters that could hide or reorder what a person is shown.
func Visible(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '\n':
			out.WriteString(" ↵ ")
		case r == '\r':
		case r == '\t' || r == ' ':
			out.WriteByte(' ')
		case !unicode.IsGraphic(r) && r != '\u200d':
			fmt.Fprintf(&out, "<U+%04X>", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
