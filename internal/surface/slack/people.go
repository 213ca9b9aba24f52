package slack

import (
	"context"
	"errors"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

var _ interface {
	surface.ZoneDirectory
	surface.ReaderDirectory
} = (*App)(nil)

// Zone implements surface.ZoneDirectory.
func (a *App) Zone(ctx context.Context, who chat.PersonID) (string, error) {
	u, err := a.user(ctx, who)
	if err != nil {
		return "", err
	}
	return u.TZ, nil
}

// CanRead implements surface.ReaderDirectory.
func (a *App) CanRead(ctx context.Context, m chat.Inbound) (bool, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return false, err
	}
	u, err := a.user(ctx, m.Sender.ID)
	if err != nil {
		return false, err
	}
	if u.Deleted || m.Direct {
		return !u.Deleted, nil
	}
	_, err = a.placeReadBy(ctx, self, m, m.Thread.Channel)
	if errors.Is(err, errUnreadable) {
		return false, nil
	}
	return err == nil, err
}
