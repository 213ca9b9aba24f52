package slack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// AddPreviews implements surface.Previewer. It reads the message again, since what was held back was not stored.
func (a *App) AddPreviews(ctx context.Context, m *chat.Inbound) error {
	clearing := a.newClearing()
	clearing.describeStubs(ctx, m)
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

// clearing makes the look-ups for some messages of one channel.
type clearing struct {
	*App
	shows map[pastedFrom]bool
	stubs int
}

// pastedFrom is what decides whether a preview is shown.
type pastedFrom struct {
	channel string
	by      chat.PersonID
}

func (a *App) newClearing() *clearing { return &clearing{App: a, shows: map[pastedFrom]bool{}} }

// clear marks the previews of a post that its thread may see, and returns them.
func (c *clearing) clear(ctx context.Context, in chat.Inbound, post *message) (cleared []attachment) {
	for i := range post.Attachments {
		a := &post.Attachments[i]
		if !a.isHeld(post) {
			continue
		}
		a.cleared = c.mayShow(ctx, in, a.Channel)
		if a.cleared {
			cleared = append(cleared, *a)
		}
	}
	return cleared
}

func (c *clearing) mayShow(ctx context.Context, in chat.Inbound, channel string) bool {
	key := pastedFrom{channel: channel, by: in.Sender.ID}
	if _, asked := c.shows[key]; !asked && len(c.shows) < maxLookUps {
		c.shows[key] = c.isOpenToReaders(ctx, in, channel)
	}
	return c.shows[key]
}

// isOpenToReaders reports whether everyone who reads the thread of m can read a channel now.
func (a *App) isOpenToReaders(ctx context.Context, m chat.Inbound, channel string) bool {
	// The channel may just have been made private.
	a.channels.Forget(channel)
	if _, visible := a.visiblePlace(ctx, m, channel); !visible {
		return false
	}
	hidden, err := a.hidesFromGuests(ctx, m, channel)
	return !hidden && err == nil
}

// describeStubs looks up the files of which Slack Connect gives only the id, since some have words of their own.
func (c *clearing) describeStubs(ctx context.Context, m *chat.Inbound) {
	r := reading{omitted: slices.Clone(m.Omitted)}
	for _, f := range m.Files {
		isStub := f.Name == "" && !strings.Contains(f.Ref, " ")
		if !isStub || c.stubs == maxLookUps {
			r.add(f)
			continue
		}
		c.stubs++
		info, err := c.fileInfo(ctx, f.Ref)
		if err == nil {
			m.Text = joinSome([]string{m.Text, r.file(info)}, "\n\n")
			continue
		}
		// Its download says why, or succeeds.
		r.add(f)
		if surface.Classify(err).Temporary() {
			r.omit("a file's transcript or description, if it has one", surface.Explain(err))
		}
	}
	m.Files, m.Omitted = r.files, r.omitted
}
