package command

import (
	"cmp"
	"regexp"
	"strings"
)

var modelName = regexp.MustCompile(`^[A-Za-z0-9][\w.:/@\[\]-]{0,99}$`)

// IsModelName reports whether a conversation can be given a model of this name.
func IsModelName(name string) bool { return modelName.MatchString(name) }

var setModel = command{
	name: "model",
	args: "[NAME]",
	does: "show or change this conversation's model",
	acts: withArgs,
	run:  runModel,
}

func runModel(r running) (Result, error) {
	name, more := r.Split()
	// Capitals are kept only where they cannot come from a keyboard's habits.
	if name == strings.ToUpper(name) || name[1:] == strings.ToLower(name[1:]) {
		name = r.word()
	}
	return r.change(name, setting{
		current: r.Conversation.Model,
		usual:   cmp.Or(r.Agent.Model, "the runtime's own"),
		valid: func(name string) string {
			if more != "" || !IsModelName(name) {
				return "A model's name is one word, such as opus."
			}
			return ""
		},
		save: func(name string) error { return r.tx.SetModel(r.ctx, r.Conversation.ID, name) },
	})
}
