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
			return r.lookAtPulls(store.Switch(to))
		},
	})
}

// lookAtPulls applies a new setting to the pull requests of the conversation and of its children.
func (r running) lookAtPulls(to store.Switch) error {
	look := r.pulls.Revisit
	if to == store.On {
		look = r.pulls.Restart
	}
	children, err := r.tx.ChildIDs(r.ctx, r.Conversation.ID)
	if err != nil {
		return err
	}
	for _, id := range append(children, r.Conversation.ID) {
		if err := look(r.ctx, r.tx, id); err != nil {
			return err
		}
	}
	return nil
}
