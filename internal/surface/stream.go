package surface

import (
	"context"
	"errors"

	"parley/internal/domain/chat"
)

// Streamer is an Editor that can also add to the end of a message, under a rate limit of its own.
// A stream shows a view's Label, Note, Progress and Body.
// Until it is stopped, it may move only for the person who asked.
type Streamer interface {
	// Grows reports whether a stream that shows one view can come to show another. A new one shows the zero View.
	Grows(from, to chat.View) bool
	// Start is Post, in answer to m. A Finder finds it by its key.
	Start(ctx context.Context, m chat.Inbound, key string, v chat.View) (chat.MessageID, error)
	// Append is not safe to repeat after an Outage.
	Append(ctx context.Context, s Stream, v chat.View) error
	// Stop turns the stream into a message that can be edited, and may clear the status. It adds what it can of v.
	Stop(ctx context.Context, s Stream, v chat.View) error
}

// Stream is a message that has been started and not stopped.
type Stream struct {
	In  chat.Address
	ID  chat.MessageID
	Key string
	// Shown is the zero View when it is not known.
	Shown chat.View
}

// ErrStreaming is why a message cannot be edited until its stream is stopped.
var ErrStreaming = errors.New("the message is an open stream")
