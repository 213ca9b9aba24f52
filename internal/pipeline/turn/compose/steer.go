package compose

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
)

// Steer is the prompt for a message that joins the running turn. On a forge it begins with what has been posted since,
// such as the comments of the review that the message is. ok is false if the message needs a turn of its own.
func (d *Draft) Steer(ctx context.Context, m chat.Inbound) (text string, ok bool) {
	t := d.turn
	if m.Public && t.Spec.Audience.Thread() != audience.World {
		// Outsiders have come since the turn's audience was settled.
		return "", false
	}
	var p prompt.Builder
	if t.hasDiscussion() {
		found, err := readNews(ctx, t, d.seen, readFor)
		if err != nil || len(found.files.unseen.list()) > 0 {
			return "", false
		}
		// The record stays as it is, since the turn may end before the agent reads this.
		d.seen = found.seen
		p.Discussion(found.Discussion)
	}
	if err := addLinks(ctx, t, &p, []chat.Inbound{m}); err != nil {
		return "", false
	}
	p.Message(m)
	if err := addOmissions(ctx, t, &p, m); err != nil {
		return "", false
	}
	return p.String(), true
}
