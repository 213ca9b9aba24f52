package cmdline

import (
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// form says how much of a word is known before it runs.
type form int

const (
	// literal is one argument, with exactly the word's text.
	literal form = iota
	// pattern has a glob, braces or a tilde. It becomes any arguments, and runs nothing on the way.
	pattern
	// expanded has a variable's value or a command's output.
	expanded
)

// word is a word of a command, without its quotes.
type word struct {
	text string
	form form
}

func (w word) is(text string) bool { return w.form == literal && w.text == text }

func (w word) isOption() bool { return w.form == literal && strings.HasPrefix(w.text, "-") }

// program is the name of the program that the word would start, wherever that is installed.
func (w word) program() string { return path.Base(w.text) }

// patterned matches a word that bash may rewrite. In its input, each quoted part is an underscore.
var patterned = regexp.MustCompile(`(?s)[*?]|\[.*\]|\{.*(,|\.\.).*\}|(^|[=:])~`)

func wordOf(w *syntax.Word) word {
	var s spelling
	for _, part := range w.Parts {
		s.add(part)
	}
	switch {
	case s.expands:
		return word{form: expanded}
	case patterned.MatchString(s.bare.String()):
		return word{text: s.text.String(), form: pattern}
	}
	return word{text: s.text.String()}
}

// spelling takes the quotes off a word.
type spelling struct {
	// bare is the text with "_" for each part that was quoted.
	text, bare strings.Builder
	expands    bool
}

func (s *spelling) add(part syntax.WordPart) {
	switch p := part.(type) {
	case *syntax.Lit:
		s.addBare(p.Value)
	case *syntax.SglQuoted:
		s.expands = s.expands || p.Dollar && strings.Contains(p.Value, `\`)
		s.addQuoted(p.Value)
	case *syntax.DblQuoted:
		s.expands = s.expands || p.Dollar
		s.addQuoted("")
		for _, inner := range p.Parts {
			if lit, ok := inner.(*syntax.Lit); ok {
				s.addQuoted(inDoubleQuotes.Replace(lit.Value))
			} else {
				s.expands = true
			}
		}
	default:
		s.expands = true
	}
}

var inDoubleQuotes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`", "\\\n", "")

func (s *spelling) addQuoted(text string) {
	s.text.WriteString(text)
	s.bare.WriteByte('_')
}

func (s *spelling) addBare(text string) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
			s.addQuoted(text[i : i+1])
			continue
		}
		// Shells differ on a dollar or a backslash that stands alone.
		s.expands = s.expands || text[i] == '$' || text[i] == '\\'
		s.text.WriteByte(text[i])
		s.bare.WriteByte(text[i])
	}
}
