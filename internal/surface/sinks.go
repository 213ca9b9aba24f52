package surface

import (
	"context"

	"parley/internal/domain/chat"
)

// PersonalSink is the part of a Sink for what one person opens.
type PersonalSink interface {
	// Home is the person's own page. The adapter leaves out the threads that they can no longer read.
	Home(ctx context.Context, of chat.PersonID) (chat.Home, error)
	// AskAbout answers a shortcut on a message, as Click does. Its form puts a question in that message's thread.
	AskAbout(ctx context.Context, by chat.PersonID, about chat.Inbound) chat.Response
}

// MoveSink is the part of a Sink for channels whose id changes.
type MoveSink interface {
	// Moved returns nil once the change is stored. It may be repeated.
	Moved(ctx context.Context, from, to string) error
	// ChannelNow is the id that a channel has now.
	ChannelNow(ctx context.Context, channel string) (string, error)
}
