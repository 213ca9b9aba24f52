package note

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"parley/internal/domain/chat"
)

const (
	// MaxText is how many characters a note has. It fits an offer on every surface, with nothing cut.
	MaxText = 500
	// MaxInList is how many notes a channel, a repository or a person has for one audience.
	MaxInList = 25
	// MaxInAll is how many an installation has.
	MaxInAll = 10_000
	// MaxInPrompt is how many bytes of notes a turn is given.
	MaxInPrompt = 16 << 10
)

// Refusal says why a note was not saved, changed or removed. It is for whoever asked.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrNoPerson refuses a note from a turn that no person has just asked for.
const ErrNoPerson Refusal = "a note needs a person to ask for it, and none began this turn"

// ErrSomeAgents refuses a token that was made with --agent.
const ErrSomeAgents Refusal = "notes are for every agent, and this token is for only some"

// Clean gives the text as it is shown, stored and read: on one line, with nothing invisible, and with secrets masked.
func Clean(text string, mask func(string) string) (string, error) {
	// The first pass finds a secret that has a line's end in it, and the second one that something invisible split.
	text = manyJoiners.ReplaceAllString(strings.Map(visible, mask(text)), "")
	text = mask(strings.Join(strings.Fields(text), " "))
	if strings.Trim(text, joiners+" ") == "" {
		return "", Refusal("the note is empty")
	}
	if length := utf8.RuneCountInString(text); length > MaxText {
		return "", Refusal(fmt.Sprintf("the note has %d characters, and the limit is %d", length, MaxText))
	}
	return text, nil
}

// joiners are part of how emoji and some languages are written.
const joiners = "\u200c\u200d\ufe0f"

var manyJoiners = regexp.MustCompile(fmt.Sprintf("[%s]{%d,}", joiners, chat.MaxJoiners+1))

func visible(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case strings.ContainsRune(joiners, r):
		return r
	case chat.IsHidden(r):
		return -1
	}
	return r
}
