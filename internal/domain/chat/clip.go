package chat

import "unicode/utf8"

const ellipsis = "…"

// Clip shortens s to at most limit bytes, between characters, and marks the cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return s[:CharStart(s, max(limit-len(ellipsis), 0))] + ellipsis
}

// CharStart moves a place in a text back to the start of its character. In invalid text it goes no further than a
// character is long.
func CharStart[Text string | []byte](text Text, at int) int {
	earliest := max(at-(utf8.UTFMax-1), 0)
	for at > earliest && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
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
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return s[:CharStart(s, end)] + Gap + s[start:]
}
