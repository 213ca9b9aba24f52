package deliver

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// oweLink puts a kept line's link beside its thread, where the surface has a place for that.
func (o *Outbox) oweLink(ctx context.Context, tx *store.Tx, app chat.AppID, m chat.Inbound, line KeptLine) error {
	a, configured := o.apps.Get()[app]
	target, isLink := linkTarget(line.URL)
	if !configured || !isLink {
		return nil
	}
	if _, keeps := a.Surface.(surface.LinkKeeper); !keeps {
		return nil
	}
	link := []chat.Button{{Label: line.Name, URL: target}}
	return o.add(ctx, tx, m, store.AddDeliveryParams{App: app, Kind: store.DeliverLink, Buttons: store.AsJSON(link)})
}

func keepLink(ctx context.Context, a *app, d store.Delivery) error {
	keeper, keeps := a.Surface.(surface.LinkKeeper)
	if !keeps {
		return nil
	}
	link := d.Buttons.V[0]
	keep := func() error { return keeper.KeepLink(ctx, d.Message.V.Address, link.Label, link.URL) }
	if err := surface.Repeat(ctx, (*surface.Error).Temporary, keep); err != nil {
		return surface.Classify(err)
	}
	return nil
}
