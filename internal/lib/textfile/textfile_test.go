package textfile

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

// asPython quotes a text as json.dumps does, with slashes escaped as PHP does.
func asPython(text string) string {
	var quoted strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '"' || unit == '\\' || unit == '/':
			fmt.Fprintf(&quoted, `\%c`, unit)
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&quoted, `\u%04x`, unit)
		default:
			quoted.WriteByte(byte(unit))
		}
	}
	return `"` + quoted.String() + `"`
}

func TestSHOW11JSONsEscapesCountOnlyInDoubleQuotes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"😀", "𠮷", "é", "a", `\`, `/`, `"`, `\ud83d`, `\uDE00`, `\U0001F600`, "#"})
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		for _, written := range []string{asPython(text), "'" + text + "'", text, "|-\n  " + text} {
			documents, err := YAML("key: " + written + "\n")
			if err != nil {
				t.Fatalf("%s: %v", written, err)
			}
			if got := documents[0].Content[0].Content[1].Value; got != text {
				t.Fatalf("%s was read as %q, want %q", written, got, text)
			}
		}
	})
}
