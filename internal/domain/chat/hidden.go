package chat

import (
	"fmt"
	"strings"
	"unicode"
)

// MaxJoiners is the most in a row that any writing needs. A longer run can spell a text that only a model sees.
const MaxJoiners = 2

// IsHidden reports whether a character shows nothing. The joiner and the selector that emoji need do not count.
func IsHidden(r rune) bool {
	// Variation selectors and some fillers count as graphic.
	ignorable := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	return !isJoiner(r) && (ignorable || !unicode.IsGraphic(r))
}

func isJoiner(r rune) bool { return r == '\u200d' || r == '\ufe0f' }

// Visible puts text on one line, and spells out the characters that could hide or reorder what a person is shown.
func Visible(s string) string {
	var out strings.Builder
	joiners := 0
	for _, r := range s {
		if isJoiner(r) {
			joiners++
		} else if r != '\r' {
			joiners = 0
		}
		switch {
		case r == '\n':
			out.WriteString(" ↵ ")
		case r == '\r':
		case r == '\t' || r == ' ':
			out.WriteByte(' ')
		case IsHidden(r) || joiners > MaxJoiners:
			fmt.Fprintf(&out, "<U+%04X>", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
