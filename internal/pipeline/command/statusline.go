package command

import "parley/internal/domain/event"

var setStatusline = command{
	name: "statusline",
	args: "[none|small|full]",
	does: "show or change the line under each answer",
	acts: withArgs,
	run:  runStatusline,
}

func runStatusline(r running) (Result, error) {
	return r.change(r.word(), setting{
		current: string(r.Conversation.Statusline),
		usual:   string(event.Small),
		valid:   oneOf(event.None, event.Small, event.Full),
		save:    func(to string) error { return r.tx.SetStatusline(r.ctx, r.Conversation.ID, event.Statusline(to)) },
	})
}
