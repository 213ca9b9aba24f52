package terminal

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/event"
)

// Asked is a question or an approval, as lines.
func Asked(a event.Asked) []string {
	lines := []string{a.Heading(), a.Text}
	if a.Reason != "" {
		lines = append(lines, "Why it asks: "+a.Reason)
	}
	for _, arg := range a.Arguments {
		lines = append(lines, strings.TrimSuffix(arg.Label()+": "+arg.Value+"  ⚠ "+arg.Warning, "  ⚠ "))
	}
	for i, choice := range a.Choices {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, choice))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func howToDecide(a event.Asked) string {
	switch {
	case a.Open():
		return "Your next message answers it."
	case a.Typed || a.Confirm != "":
		return "Decide it with `parley approvals show " + a.ID + "`."
	case a.Sort == event.Question:
		return "Send !answer and a number."
	}
	return "Send !approve or !deny."
}
