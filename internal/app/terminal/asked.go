package terminal

import (
	"fmt"
	"slices"

	"parley/internal/domain/event"
)

// Asked is a question or an approval, as lines.
func Asked(a event.Asked) []string {
	lines := []string{a.Heading(), a.Text}
	if a.Reason != "" {
		lines = append(lines, "Why it asks: "+a.Reason)
	}
	lines = append(lines, Arguments(a.Arguments)...)
	if a.Cover != nil {
		lines = append(lines, a.Cover.Offer())
	}
	for i, choice := range a.Choices {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, choice))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// Arguments is a call's arguments, as lines.
func Arguments(all []event.Argument) (lines []string) {
	for _, arg := range all {
		line := arg.Label() + ": " + arg.Value
		if arg.Warning != "" {
			line += "  ⚠ " + arg.Warning
		}
		lines = append(lines, line)
	}
	return lines
}

// Decided is an outcome with the values that an edit gave, as lines.
func Decided(d event.Decided) []string { return append([]string{d.Say()}, Arguments(d.Edits())...) }

func howToDecide(a event.Asked) string {
	switch {
	case a.Open():
		return "Your next message answers it."
	case a.Typed || a.Confirm != "":
		return "Decide it with `parley approvals show " + a.ID + "`."
	case a.Sort == event.Question:
		return "Send !answer and a number."
	case a.Cover != nil:
		return "Send !approve, !allow or !deny."
	}
	return "Send !approve or !deny."
}
