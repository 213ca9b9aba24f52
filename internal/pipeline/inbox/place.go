package inbox

import (
	"cmp"
	"context"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// PlaceOf describes the channel that a message or an event is in. Unknown means private.
func (in *Inbox) PlaceOf(ctx context.Context, app surface.App, m chat.Inbound) (chat.Place, error) {
	if m.Direct || m.Thread.Channel == "" {
		return chat.Place{Name: m.Place.Name, Private: true}, nil
	}
	directory, ok := app.Surface.(surface.ChannelDirectory)
	if !ok {
		return in.deliveredPlace(ctx, m)
	}
	place, err := surface.Retry(ctx, func() (chat.Place, error) { return directory.Place(ctx, m.Thread) })
	if err != nil && ctx.Err() == nil {
		in.Log.Warn("cannot look up a channel", "app", app.ID, "channel", m.Thread.Channel, "err", err)
		return chat.Place{Name: m.Place.Name, Private: true, Outsiders: true, Guessed: true}, nil
	}
	place.Name = cmp.Or(place.Name, m.Place.Name)
	return place, err
}

// locate gives a message its channel's description, and marks it if outsiders can read it. A channel can be shared at
// any time, so every message that goes to a conversation is located.
func (in *Inbox) locate(ctx context.Context, app surface.App, m *chat.Inbound) (chat.Place, error) {
	place, err := in.PlaceOf(ctx, app, *m)
	m.Place = place
	if place.Outsiders {
		m.Public = true
	}
	return place, err
}

// deliveredPlace describes a channel that cannot be looked up, from this message and from earlier deliveries.
func (in *Inbox) deliveredPlace(ctx context.Context, m chat.Inbound) (chat.Place, error) {
	shared, err := in.Store.IsSharedChannel(ctx, m.Thread.Surface, m.Thread.Workspace, m.Thread.Channel)
	if err != nil {
		return chat.Place{}, fmt.Errorf("read whether the channel is shared: %w", err)
	}
	if shared {
		return chat.Place{Name: m.Place.Name, Private: true, Outsiders: true}, nil
	}
	return m.Place, nil
}

// recordSharing stores what a delivery says about outsiders, where the channel cannot be looked up. Teams leaves a
// channel's type out of many deliveries, and a wake has no delivery at all. A delivery that does not describe its
// channel calls it private, so only a delivery that calls the channel open ends the record.
func recordSharing(ctx context.Context, tx *store.Tx, app surface.App, m chat.Inbound) error {
	_, canLookUp := app.Surface.(surface.ChannelDirectory)
	t := m.Thread
	switch {
	case canLookUp, m.Kind == chat.Deletion:
		return nil
	case m.Place.Outsiders:
		return tx.AddSharedChannel(ctx, t.Surface, t.Workspace, t.Channel)
	case !m.Place.Private:
		return tx.DeleteSharedChannel(ctx, t.Surface, t.Workspace, t.Channel)
	}
	return nil
}
