package slack

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"parley/internal/domain/chat"
)

// AddPreviews implements surface.Previewer. It reads the message again, since what was held back was not stored.
func (a *App) AddPreviews(ctx context.Context, m *chat.Inbound) error {
	if !slices.Contains(m.Omitted, heldPreview) {
		return nil
	}
	ts := string(cmp.Or(m.Of, m.ID))
	query := url.Values{"channel": {m.Thread.Channel}, "ts": {ts}}
	entries, err := a.read(ctx, "conversations.replies", query, once, func([]*message) bool { return false })
	i := slices.IndexFunc(entries, func(entry *message) bool { return entry.TS == ts })
	if i < 0 {
		return err
	}
	post := entries[i]
	post.Channel = m.Thread.Channel
	clearing := clearing{App: a}
	cleared := clearing.clear(ctx, *m, post)

	r := reading{files: m.Files, omitted: slices.Clone(m.Omitted)}
	var whole reading
	whole.message(post)
	if !slices.Contains(whole.omitted, heldPreview) {
		r.omitted = slices.DeleteFunc(r.omitted, func(o chat.Omission) bool { return o == heldPreview })
	}
	for _, preview := range cleared {
		m.Text = joinSome([]string{m.Text, r.attachment(preview, post)}, "\n\n")
	}
	m.Files = r.files
	m.Omitted = r.omitted
	return nil
}

// clearing looks up the channels of the previews in some messages.
type clearing struct {
	*App
	asked []string
}

// clear marks the previews of a post that its thread may see, and returns them.
func (c *clearing) clear(ctx context.Context, in chat.Inbound, post *message) (cleared []attachment) {
	for i := range post.Attachments {
		a := &post.Attachments[i]
		if !a.isHeld(post) || len(c.asked) == maxLookUps {
			continue
		}
		if !slices.Contains(c.asked, a.Channel) {
			// The channel may just have been made private.
			c.channels.Forget(a.Channel)
		}
		c.asked = append(c.asked, a.Channel)
		_, a.cleared = c.visiblePlace(ctx, in, a.Channel)
		if a.cleared {
			cleared = append(cleared, *a)
		}
	}
	return cleared
}
