package inbox

import (
	"cmp"
	"context"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// PlaceOf describes the channel that a message or an event is in. Unknown means private.
func (in *Inbox) PlaceOf(ctx context.Context, app surface.App, m chat.Inbound) (chat.Place, error) {
	if m.Direct || m.Thread.Channel == "" {
		return chat.Place{Name: m.Place.Name, Private: true}, nil
	}
	atlas, ok := app.Surface.(surface.ChannelDirectory)
	if !ok {
		return m.Place, nil
	}
	place, err := surface.Retry(ctx, func() (chat.Place, error) { return atlas.Place(ctx, m.Thread) })
	if err != nil && ctx.Err() == nil {
		in.Log.Warn("cannot look up a channel", "app", app.ID, "channel", m.Thread.Channel, "err", err)
		return chat.Place{Name: m.Place.Name, Private: true, Outsiders: true}, nil
	}
	place.Name = cmp.Or(place.Name, m.Place.Name)
	return place, err
}
