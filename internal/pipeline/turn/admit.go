package turn

import (
	"cmp"
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/workspace"
)

const (
	sayFull       = "This server is running all the turns that it can. This one is in line, and starts by itself."
	sayDiskFull   = "The server's disk is nearly full, so this waits. It starts by itself once the owner has made room."
	sayNoFollowUp = "This conversation takes no follow-up. Start a new one."
	sayNotAllowed = "This message was not taken, since the agent no longer answers its sender."
)

// refusal says why a message gets no turn under the configuration as it is now, or is "".
func (c *conversation) refusal(ctx context.Context, m chat.Inbound) (string, error) {
	if say := c.latest.Unavailable(); say != "" {
		return say, nil
	}
	if refused, err := followup.Refused(ctx, c.Store.Queries, c.row, c.latest, false); refused || err != nil {
		return sayNoFollowUp, err
	}
	if admitted, err := c.Accounts.Admits(ctx, c.Store.Queries, c.latest.Allow, m.Sender, m.Thread.Surface); !admitted {
		return sayNotAllowed, err
	}
	return "", nil
}

// isBehind reports whether an agent that the message names earlier is still to answer it.
func (c *conversation) isBehind(ctx context.Context, in store.Input) (bool, error) {
	if in.Rank < 2 {
		return false, nil
	}
	behind, err := c.Store.AnyAhead(ctx, in.MessageID, in.Rank)
	if behind && (c.worker == nil || c.workspace.MustLeave()) {
		// That one may need the seat.
		c.leave()
	}
	return behind, err
}

// findRoom reports whether a turn may start now. If not, sign is what to tell the thread, which may be nothing.
func (c *conversation) findRoom(m chat.Inbound) (found bool, sign string) {
	if c.workspace.MustLeave() {
		c.leave()
	}
	switch c.workspace.Reserve(m.Sender.ID.On(m.Thread.Surface)) {
	case workspace.DiskFull:
		c.leave()
		return false, sayDiskFull
	case workspace.Granted:
		return true, ""
	case workspace.Soon:
		return false, ""
	default:
		return false, sayFull
	}
}

// hold leaves a message waiting for room. A thread hears each reason once, and so does each new message.
func (c *conversation) hold(ctx context.Context, in store.Input, sign string) error {
	if c.held = true; (sign == c.sign || sign == "") && in.State == store.InputWaiting {
		return nil
	}
	c.sign = cmp.Or(sign, c.sign)
	return c.reply(ctx, in, store.InputWaiting, sign)
}
