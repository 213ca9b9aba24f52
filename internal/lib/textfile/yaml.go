package textfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
)

// JSON escapes a character past U+FFFF as two surrogates, which the YAML library refuses. Only the parser knows
// whether such text is an escape at all, since it is none outside double quotes. So each half goes through the parser
// as the escape of a private-use character, U+10D800 to U+10DFFF, and is put right afterwards.
var (
	surrogates  = regexp.MustCompile(`\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	stillEscape = regexp.MustCompile(`\\U0010([dD][89abAB][[:xdigit:]]{2})\\U0010([dD][c-fC-F][[:xdigit:]]{2})`)
	unescaped   = regexp.MustCompile(`[\x{10D800}-\x{10DBFF}][\x{10DC00}-\x{10DFFF}]`)
)

// JSON may also escape a slash. An escaped backslash is matched too, so that it is not taken for the start of that.
var escapedSlash = regexp.MustCompile(`\\[\\/]`)

// YAML parses a text's documents, and takes JSON's escapes in double quotes.
func YAML(text string) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(hideEscapes(text)))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, explain(text, err)
		}
		restoreEscapes(&document)
		documents = append(documents, &document)
	}
}

// explain adds what pasting may have left in a text, since the parser's errors do not point to that.
func explain(text string, err error) error {
	for i, line := range strings.Split(text, "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("%w (line %d is a Markdown fence; remove it)", err, i+1)
		case misplacedSpace.MatchString(line):
			return fmt.Errorf("%w (line %d has a no-break space; type a plain one)", err, i+1)
		}
	}
	return err
}

var misplacedSpace = regexp.MustCompile(`(^ *|:)\x{A0}`)

// A slash goes through the parser as another private-use character.
const slashEscape, slashRune = `\U0010002F`, "\U0010002F"

func hideEscapes(text string) string {
	text = escapedSlash.ReplaceAllStringFunc(text, func(escape string) string {
		return strings.Replace(escape, `\/`, slashEscape, 1)
	})
	return surrogates.ReplaceAllString(text, `\U0010${1}\U0010${2}`)
}

func restoreEscapes(n *yaml.Node) {
	if n.Style&yaml.DoubleQuotedStyle != 0 {
		n.Value = unescaped.ReplaceAllStringFunc(n.Value, func(pair string) string {
			halves := []rune(pair)
			return string(utf16.DecodeRune(halves[0]&0xFFFF, halves[1]&0xFFFF))
		})
		n.Value = strings.ReplaceAll(n.Value, slashRune, "/")
	} else {
		n.Value = stillEscape.ReplaceAllString(n.Value, `\u${1}\u${2}`)
		n.Value = strings.ReplaceAll(n.Value, slashEscape, `\/`)
	}
	for _, inner := range n.Content {
		restoreEscapes(inner)
	}
}
