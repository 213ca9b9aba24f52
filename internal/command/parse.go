// Package command reads and answers the messages that begin with "!". None of them reaches the model.
package command

import (
	"regexp"
	"strings"

	"parley/internal/chat"
)

// Call is a command as someone wrote it.
type Call struct {
	// Name is in lower case, without the "!".
	Name string
	Args string
}

// Stop ends the running turn.
const Stop = "stop"

var (
	// lead is what people put before a command: mentions, and the marks that open code or emphasis.
	lead = regexp.MustCompile("^(?:```[a-z]*\n|<@[^>]*>[:,]?|[\\s`*_~])*")
	// Keyboards and pasting bring in these characters for plain ones.
	plain = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "—", "--", "！", "!", "\u200b", "", "\ufeff", "")
	// oddSpace leaves line ends alone, since a code block opens with one.
	oddSpace = regexp.MustCompile(`\p{Zs}`)
)

// Parse reads m as a command. Its mentions must still be in their raw form.
func Parse(m chat.Inbound) (Call, bool) {
	if m.Kind == chat.Stop {
		return Call{Name: Stop}, true
	}
	text := oddSpace.ReplaceAllString(plain.Replace(m.Text), " ")
	opening := lead.FindString(text)
	text, ok := strings.CutPrefix(text[len(opening):], "!")
	if !ok || strings.HasPrefix(text, "[") {
		return Call{}, false
	}
	// Only marks that were opened are taken off the end, so that an argument keeps its own.
	closing := strings.Map(func(r rune) rune {
		if strings.ContainsRune("`*_~", r) {
			return r
		}
		return -1
	}, opening)
	text = strings.Trim(text, closing+" \t\r\n")
	name, args := text, ""
	if i := strings.IndexAny(text, " \t\r\n"); i >= 0 {
		name, args = text[:i], strings.TrimSpace(text[i:])
	}
	return Call{Name: strings.ToLower(strings.TrimRight(name, closing+".!")), Args: args}, true
}

// Unknown is the reply to a command that does not exist.
func Unknown() string {
	return "That is not a command. Send !stop to end the current turn."
}
