package account

import (
	"context"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// Locate finds a target through the first of an agent's apps that knows it. A person may be given by their account's
// name.
func (r Registry) Locate(
	ctx context.Context, q *store.Queries, apps []surface.App, t surface.Target,
) (surface.App, chat.Inbound, error) {
	var firstRefusal error
	for _, app := range apps {
		m, err := r.locateOn(ctx, q, app, t)
		if err == nil || !surface.Classify(err).Final() {
			return app, m, err
		}
		if firstRefusal == nil {
			firstRefusal = fmt.Errorf("%s refused it: %w", app.On, err)
		}
	}
	if firstRefusal == nil {
		return surface.App{}, chat.Inbound{}, surface.Refusal("the agent is on no surface where it could post")
	}
	return surface.App{}, chat.Inbound{}, firstRefusal
}

func (r Registry) locateOn(
	ctx context.Context, q *store.Queries, app surface.App, t surface.Target,
) (m chat.Inbound, err error) {
	t.Person, err = r.idOn(ctx, q, t.Person, app.On)
	if err != nil {
		return m, err
	}
	err = surface.Repeat(ctx, (*surface.Error).Temporary, func() (err error) {
		m.Address, m.Direct, err = app.Surface.(surface.Locator).Locate(ctx, t)
		return err
	})
	return m, err
}

// idOn gives the id that an account has on a surface. Any other name is returned as it is.
func (r Registry) idOn(ctx context.Context, q *store.Queries, name string, on chat.Surface) (string, error) {
	a, err := r.Named(ctx, q, name)
	if err != nil {
		return "", err
	}
	for _, id := range a.Identities {
		if where, person := id.Split(); where == on {
			return string(person), nil
		}
	}
	return name, nil
}
