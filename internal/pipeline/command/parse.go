// Package command reads and answers the messages that begin with "!". None of them reaches the model.
package command

import (
	"regexp"
	"strings"

	"parley/internal/domain/chat"
)

// Call is a command as someone wrote it.
type Call struct {
	// Name is in lower case, without the "!".
	Name string
	Args string
	// To holds the names that were typed before it as plain text, as a paste leaves a mention.
	To []string
}

var (
	// lead is what people put before a command: mentions, and the marks that open code or emphasis.
	lead      = regexp.MustCompile("^(?:```[a-z]*\n|<@[^>]*>[:,]?|@[\\w-]+[:,]?|[\\s`*_~])*")
	mention   = regexp.MustCompile(`<?@[\w-]+`)
	trailing  = regexp.MustCompile(`(?:\s*<@[^>]*>)+$`)
	typedName = regexp.MustCompile(`(?:^|[^<])@([\w-]+)`)
	// plain undoes the characters that keyboards and pasting bring in.
	plain = strings.NewReplacer(
		"“", `"`, "”", `"`, "‘", "'", "’", "'", "—", "--", "！", "!", "\u200b", "", "\ufeff", "",
	)
	// oddSpace leaves line ends alone, since a code block opens with one.
	oddSpace = regexp.MustCompile(`\p{Zs}`)
)

// Parse reads m as a command. Its mentions must still be in their raw form.
func Parse(m chat.Inbound) (Call, bool) {
	call, ok := parse(m)
	call.Args = trailing.ReplaceAllString(call.Args, "")
	return call, ok
}

// WholeArgs is a command's arguments with the mentions that end them, except the agent's own.
func WholeArgs(m chat.Inbound, agent chat.PersonID) string {
	call, _ := parse(m)
	return strings.TrimSpace(strings.TrimSuffix(call.Args, agent.Mention()))
}

func parse(m chat.Inbound) (Call, bool) {
	if m.Kind == chat.Stop {
		return Call{Name: "stop"}, true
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
	}, mention.ReplaceAllString(opening, ""))
	text = strings.Trim(text, closing+" \t\r\n")
	name, args := text, ""
	if i := strings.IndexAny(text, " \t\r\n"); i >= 0 {
		name, args = text[:i], strings.TrimSpace(text[i:])
	}
	call := Call{
		Name: strings.ToLower(strings.TrimRight(name, closing+".!,?:;")),
		Args: args,
	}
	// A sentence may open by quoting a command.
	quoted := strings.Contains(closing, "`") && strings.Contains(name, "`")
	if quoted && len(strings.Fields(trailing.ReplaceAllString(args, ""))) > 1 && call.Name != "skill" {
		return Call{}, false
	}
	for _, m := range typedName.FindAllStringSubmatch(opening, -1) {
		call.To = append(call.To, strings.ToLower(m[1]))
	}
	return call, true
}

// Split returns the first argument as a plain word, and the rest as they were written.
func (c Call) Split() (first, rest string) {
	first = c.Args
	if i := strings.IndexAny(first, " \t\r\n"); i >= 0 {
		first, rest = first[:i], strings.TrimSpace(first[i:])
	}
	return strings.Trim(first, "`*_~\"'<>.,"), rest
}

// word is the first argument in lower case.
func (c Call) word() string {
	first, _ := c.Split()
	return strings.ToLower(first)
}
