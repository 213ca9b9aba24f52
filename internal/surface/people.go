package surface

import (
	"context"

	"parley/internal/domain/chat"
)

// ZoneDirectory knows people's time zones. Without it, Inbound.Zone is taken as complete.
type ZoneDirectory interface {
	// Zone gives a name such as Europe/Berlin, or "".
	Zone(ctx context.Context, who chat.PersonID) (string, error)
}

// ZoneOf is the name of the sender's time zone, or "" if the surface does not say.
func ZoneOf(ctx context.Context, on Surface, m chat.Inbound) string {
	directory, ok := on.(ZoneDirectory)
	if !ok || m.Sender.Bot {
		return m.Zone
	}
	zone, _ := directory.Zone(ctx, m.Sender.ID) // whatever uses a zone says when it has none
	return zone
}

// ReaderDirectory knows who can read a channel.
type ReaderDirectory interface {
	// CanRead reports whether the sender of m can read its thread now.
	CanRead(ctx context.Context, m chat.Inbound) (bool, error)
}

// CanRead is true where the surface cannot tell. What its Directory says of the sender then has to do.
func CanRead(ctx context.Context, on Surface, m chat.Inbound) (bool, error) {
	directory, ok := on.(ReaderDirectory)
	if !ok {
		return true, nil
	}
	return directory.CanRead(ctx, m)
}
