package chat

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	// MaxTitle is the most characters in a title.
	MaxTitle = 80
	// titleSource is how much of a message is read for its title.
	titleSource = 4 << 10
	// shortLine is the length under which a line, such as a greeting, takes the next one with it.
	shortLine = 20
)

var (
	leadingMentions = regexp.MustCompile(`^(?:<?@[^\s,:]+[\s,:]*)+`)
	lineMarks       = regexp.MustCompile(`^(?:(?:#{1,6}|[-*+>]|\d+[.)])\s+)+`)
	linkMarks       = regexp.MustCompile(`!?\[([^\[\]]+)\]\([^()\s]*\)`)
	wordMarks       = strings.NewReplacer("**", "", "`", "")
)

// Title names a conversation after a message: its first words as plain text on one line, without the mentions that
// open it. Code and quotes count only in a message that has nothing else.
func Title(message string) string {
	var own, other string
	inCode := false
	for line := range strings.Lines(Clip(message, titleSource)) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "```") && strings.Count(line, "```") == 1, strings.HasPrefix(line, "~~~"):
			inCode = !inCode
		case inCode || strings.HasPrefix(line, ">"):
			other = cmp.Or(other, plainLine(line))
		case own == "":
			own = plainLine(leadingMentions.ReplaceAllString(line, ""))
		case len(own) < shortLine:
			own = strings.TrimSpace(own + " " + plainLine(line))
		}
	}
	return clipWords(cmp.Or(own, other))
}

func plainLine(line string) string {
	line = wordMarks.Replace(linkMarks.ReplaceAllString(lineMarks.ReplaceAllString(line, ""), "$1"))
	visible := strings.Map(func(r rune) rune {
		if IsHidden(r) {
			return ' '
		}
		return r
	}, line)
	return strings.Join(strings.Fields(visible), " ")
}

func clipWords(line string) string {
	letters := []rune(line)
	if len(letters) <= MaxTitle {
		return line
	}
	kept := string(letters[:MaxTitle-1])
	if space := strings.LastIndexByte(kept, ' '); space > len(kept)/2 {
		kept = kept[:space]
	}
	return kept + ellipsis
}
