package account

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// AdmitsOnForge applies an agent's `allow` to someone on a forge, whose comment would steer a conversation elsewhere.
// That person may be unable to read the conversation, so `everyone` does not reach to strangers here.
func (r Registry) AdmitsOnForge(
	ctx context.Context, q *store.Queries, allow route.Allow, p chat.Person, on chat.Surface,
) (bool, error) {
	if p.Bot {
		return false, nil
	}
	if allow.Everyone {
		allow.Everyone, allow.Members, allow.Linked = false, true, true
	}
	if allow.Admits(p, "") {
		return true, nil
	}
	linked, err := r.Of(ctx, q, p.ID.On(on))
	if err != nil || linked.Name == "" {
		return false, err
	}
	// As an account, the person is also known by their ids on other surfaces.
	return r.Admits(ctx, q, allow, chat.Person{ID: linked.Person().ID}, chat.API)
}
