package command

import "parley/internal/store"

var setPulls = command{
	name: "pulls",
	args: "[on|off]",
	does: "show or change whether checks, reviews and conflicts of this thread's pull requests start turns",
	acts: withArgs,
	run:  runPulls,
}

func runPulls(r running) (Result, error) {
	usual := store.On
	if r.Agent.LeavesPulls {
		usual = store.Off
	}
	return r.change(r.word(), setting{
		current: string(r.Conversation.FollowPulls),
		usual:   string(usual),
		valid:   oneOf(store.On, store.Off),
		atOnce:  true,
		save: func(to string) error {
			if err := r.tx.SetFollowPulls(r.ctx, r.Conversation.ID, store.Switch(to)); err != nil {
				return err
			}
			if store.Switch(to) != store.On {
				return r.pulls.Revisit(r.ctx, r.tx, r.Conversation.ID)
			}
			return r.pulls.Restart(r.ctx, r.tx, r.Conversation.ID)
		},
	})
}
