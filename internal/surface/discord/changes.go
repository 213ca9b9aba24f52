package discord

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// maxHeard is how many posts are remembered, in case their thread is deleted.
const maxHeard = 2000

// postIn is where a post is.
type postIn struct {
	chat.Address
	id chat.MessageID
}

// receive passes on a post or an edit.
func (g *gateway) receive(ctx context.Context, m chat.Inbound) error {
	m.Late = time.Since(m.SentAt) > time.Minute
	return g.sink.Receive(ctx, m)
}

func (g *gateway) posted(ctx context.Context, d gjson.Result) error {
	m, err := g.read(ctx, d)
	if err != nil {
		return err
	}
	if err := g.receive(ctx, m); err != nil {
		return err
	}
	if m.Kind == chat.Post {
		g.heard = append(g.heard[max(len(g.heard)+1-maxHeard, 0):], postIn{m.Address, m.ID})
	}
	return nil
}

// updated passes on an author's edit. A link's preview, a pin or a new thread leaves the time of the last edit as it
// was, so such an update is either dropped here or has the id of that edit.
func (g *gateway) updated(ctx context.Context, d gjson.Result) error {
	g.objects.Forget(messagePath(d.Get("channel_id").Str, d.Get("id").Str))
	self, err := g.self(ctx)
	if err != nil {
		return err
	}
	editedAt := d.Get("edited_timestamp").Time()
	post := header(d)
	if editedAt.IsZero() || post.Kind != chat.Post || post.Sender.ID == "" || post.Sender.ID == self {
		return nil
	}
	m, err := g.read(ctx, d)
	if err != nil {
		return err
	}
	m.Kind = chat.Edited
	m.Of = post.ID
	m.ID = chat.MessageID(fmt.Sprintf("%s-edit-%d", post.ID, editedAt.UnixMilli()))
	m.PostedAt = post.SentAt
	m.SentAt = editedAt
	return g.receive(ctx, m)
}

func deletion(of postIn) chat.Inbound {
	return chat.Inbound{Address: of.Address, ID: of.id + "-deleted", Kind: chat.Deletion, Of: of.id, SentAt: time.Now()}
}

// deleted passes on the deletion of messages in one channel.
func (g *gateway) deleted(ctx context.Context, in string, ids ...gjson.Result) error {
	channel, err := g.object(ctx, channelPath(in))
	if err != nil {
		return err
	}
	var all []chat.Inbound
	for _, id := range ids {
		g.objects.Forget(messagePath(in, id.Str))
		all = append(all, deletion(postIn{addressOf(in, channel, id.Str), chat.MessageID(id.Str)}))
	}
	return g.sink.Receive(ctx, all...)
}

// channelDeleted passes on the deletion of what was asked in a thread or a channel. A thread's root counts as deleted
// with it, so that no answer opens the thread again.
func (g *gateway) channelDeleted(ctx context.Context, channel gjson.Result) error {
	id := channel.Get("id").Str
	g.objects.Forget(channelPath(id))
	var all []chat.Inbound
	if isThread(channel) {
		all = append(all, deletion(postIn{addressOf(id, channel, id), chat.MessageID(id)}))
	}
	for _, post := range g.heard {
		if string(post.id) != id && (post.Thread.ID == id || post.Thread.Channel == id) {
			all = append(all, deletion(post))
		}
	}
	if len(all) == 0 {
		return nil
	}
	return g.sink.Receive(ctx, all...)
}
