package command

import (
	"cmp"
	"regexp"
)

var modelName = regexp.MustCompile(`^[a-z0-9][\w.:/@\[\]-]{0,99}$`)

var setModel = command{name: "model", args: "[NAME]", does: "show or change this conversation's model", acts: withArgs, run: func(r running) (Result, error) {
	_, more := r.Split()
	return r.change(r.word(), setting{
		current: r.Conversation.Model, usual: cmp.Or(r.Agent.Model, "the runtime's own"),
		valid: func(name string) string {
			if more != "" || !modelName.MatchString(name) {
				return "A model's name is one word, such as opus."
			}
			return ""
		},
		save: func(name string) error { return r.tx.SetModel(r.ctx, r.Conversation.ID, name) },
	})
}}
