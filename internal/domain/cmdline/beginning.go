package cmdline

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Beginning is the first words of a command, without their quotes.
type Beginning []string

var errNotWords = errors.New("is not the beginning of one command; give plain words such as `git status`, " +
	"with no *, variable, redirection or second command")

// ParseBeginning reads words as a shell would.
func ParseBeginning(text string) (Beginning, error) {
	// Behind another word, a keyword or a shell is a word like any other.
	line := Parse(": " + text)
	if !line.Plain || len(line.Commands) != 1 || strings.ContainsAny(unquoted.ReplaceAllString(text, ""), "<>&;#\n") {
		return nil, errNotWords
	}
	var b Beginning
	for _, w := range line.Commands[0].words[1:] {
		if w.form != literal {
			return nil, errNotWords
		}
		b = append(b, w.text)
	}
	if len(b) == 0 || b[0] == "" || strings.Contains(b[0], "=") {
		return nil, errNotWords
	}
	return b, nil
}

var (
	unquoted    = regexp.MustCompile(`\\.|'[^']*'|"[^"]*"`)
	needsQuotes = regexp.MustCompile(`^$|[^\w@%+=:,./-]`)
)

// String gives the words as one would type them.
func (b Beginning) String() string {
	words := slices.Clone(b)
	for i, w := range words {
		if needsQuotes.MatchString(w) {
			words[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Covers reports whether a command begins with exactly these words, and they settle what it runs.
// It is for letting a command run.
func (b Beginning) Covers(c Command) bool {
	if len(b) == 0 || len(b) > len(c.words) || len(b) < c.decisive {
		return false
	}
	return slices.EqualFunc(c.words[:len(b)], b, word.is)
}

// Match says whether a command is a certain one.
type Match int

// Each answer is surer than those before it.
const (
	No Match = iota
	Maybe
	Yes
)

// Match says whether a command runs what the beginning names, however that is spelled. It is for stopping a command.
// It does not speak for the code that an opaque command runs.
func (b Beginning) Match(c Command) Match {
	match := b.matchWords(c.words)
	for _, inner := range c.inner {
		match = max(match, b.matchWords(inner.words))
	}
	return match
}

// Includes reports whether every command with the other beginning matches this one.
func (b Beginning) Includes(other Beginning) bool {
	var words []word
	for _, text := range other {
		words = append(words, word{text: text})
	}
	return b.matchWords(words) == Yes
}

// matchWords takes the program by any path, the beginning's options in any place, and its other words in their order.
func (b Beginning) matchWords(words []word) Match {
	if words[0].form != literal {
		return Maybe
	}
	if words[0].program() != (word{text: b[0]}).program() {
		return No
	}
	match, rest := Yes, words[1:]
	for _, wanted := range b[1:] {
		var found Match
		if strings.HasPrefix(wanted, "-") {
			found = findOption(wanted, words[1:])
		} else {
			found, rest = findOperand(wanted, rest)
		}
		match = min(match, found)
	}
	return match
}

// findOperand looks for the next word that is not an option, and returns the words after it. The word is in doubt if
// it comes only after another, as push does in `git stash push`.
func findOperand(wanted string, words []word) (Match, []word) {
	match := Yes
	for i, w := range words {
		switch {
		case w.is(wanted):
			return match, words[i+1:]
		case w.form != literal && match == Yes:
			return Maybe, words[i:]
		case !w.isOption() && (i == 0 || !words[i-1].isOption()):
			match = Maybe
		}
	}
	return No, nil
}

// findOption also finds a long option that is cut short or has a value, and short ones that are joined or apart.
func findOption(wanted string, words []word) Match {
	match := No
	var letters strings.Builder
	for _, w := range words {
		name, _, _ := strings.Cut(w.text, "=")
		switch {
		case w.form != literal:
			match = Maybe
		case w.text == wanted, name == wanted:
			return Yes
		case len(name) > 2 && strings.HasPrefix(name, "--") && strings.HasPrefix(wanted, name):
			match = Maybe
		case w.isOption() && !strings.HasPrefix(w.text, "--"):
			letters.WriteString(w.text[1:])
		}
	}
	lacks := func(letter rune) bool { return !strings.ContainsRune(letters.String(), letter) }
	if len(wanted) > 1 && wanted[1] != '-' && !strings.ContainsFunc(wanted[1:], lacks) {
		return Yes
	}
	return match
}
