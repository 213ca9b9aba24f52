package command

import "parley/internal/domain/route"

var setFollow = command{
	name: "follow",
	args: "[own|posted|joined|never]",
	does: "show or change whether replies here need a mention",
	acts: withArgs,
	run:  runFollow,
}

func runFollow(r running) (Result, error) {
	return r.change(r.word(), setting{
		current: string(r.Conversation.Follow),
		usual:   string(r.Agent.Follow),
		valid:   oneOf(route.FollowOwn, route.FollowPosted, route.FollowJoined, route.FollowNever),
		save:    func(to string) error { return r.tx.SetFollow(r.ctx, r.Conversation.ID, route.Follow(to)) },
	})
}
