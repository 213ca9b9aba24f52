package command

import (
	"cmp"
	"slices"
	"strings"
)

// setting is something that a command changes for one conversation.
type setting struct {
	// current is empty while usual holds.
	current, usual string
	// valid returns what is wrong with a value, if anything.
	valid func(string) string
	save  func(string) error
	// atOnce is true if a change does not wait for the next message.
	atOnce bool
}

// change shows a setting, sets it, or clears it for "default".
func (r running) change(value string, s setting) (Result, error) {
	if r.Args == "" {
		shown := cmp.Or(s.current, s.usual+" (the default)")
		return say("%s is %s here. Change it with !%[1]s and a value, or clear it with !%[1]s default.", r.Name, shown)
	}
	if strings.EqualFold(value, "default") {
		value = ""
	} else if problem := s.valid(value); problem != "" {
		return say("%s", problem)
	}
	if err := s.save(value); err != nil {
		return Result{}, err
	}
	if s.atOnce {
		return say("%s is %s here.", r.Name, cmp.Or(value, "back to "+s.usual))
	}
	return say("%s is %s here, from the next message.", r.Name, cmp.Or(value, "back to "+s.usual))
}

// oneOf returns a setting's valid for a fixed set of values.
func oneOf[T ~string](choices ...T) func(string) string {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	return func(value string) string {
		if slices.Contains(names, value) {
			return ""
		}
		return "Choose one of " + strings.Join(names, ", ") + " and default."
	}
}
