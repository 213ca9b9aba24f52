package command

import "cmp"

var setEffort = command{
	name: "effort",
	args: "[LEVEL]",
	does: "show or change how hard the model thinks in this conversation",
	acts: withArgs,
	run:  runEffort,
}

func runEffort(r running) (Result, error) {
	if len(r.Agent.Efforts) == 0 {
		return say("%s runs %s, whose effort Parley cannot set.", r.Agent.Handle, r.Agent.Runtime)
	}
	return r.change(r.word(), setting{
		current: r.Conversation.Effort,
		usual:   cmp.Or(r.Agent.Effort, "the runtime's own"),
		valid:   oneOf(r.Agent.Efforts...),
		save:    func(level string) error { return r.tx.SetEffort(r.ctx, r.Conversation.ID, level) },
	})
}
