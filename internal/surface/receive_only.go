package surface

import (
	"context"

	"parley/internal/domain/chat"
)

// ReceiveOnly is the Surface of a service that sends events, and has no place to post to.
type ReceiveOnly struct{ Hook Hook }

// Run implements Surface.
func (r *ReceiveOnly) Run(ctx context.Context, sink Sink) error {
	return r.Hook.Listen(ctx, sink, func() (Identity, error) { return Identity{}, nil })
}

// Post implements Surface.
func (*ReceiveOnly) Post(context.Context, chat.Address, string, chat.View) (chat.MessageID, error) {
	return "", Refusal("nothing can be posted to a service that only sends events")
}

// Fits implements Surface.
func (*ReceiveOnly) Fits(string) bool { return true }

// Limits implements Surface.
func (*ReceiveOnly) Limits() chat.Limits { return chat.Limits{NeedsMention: true} }
