package slack

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/chat"
)

const (
	// pageSize is the most that Slack advises.
	pageSize = 200
	// skew allows for a clock that differs from Slack's.
	skew = 5 * time.Minute
)

// replies returns a thread's root and its replies after a time. Each page is fetched through try.
func (a *App) replies(ctx context.Context, t chat.Thread, after time.Time, try func(func() error) error) (all []slackapi.Message, _ error) {
	query := slackapi.GetConversationRepliesParameters{ChannelID: t.Channel, Timestamp: t.ID, Limit: pageSize, IncludeAllMetadata: true}
	if !after.IsZero() {
		query.Oldest = stamp(after)
	}
	for more := true; more; more = query.Cursor != "" {
		err := try(func() error {
			page, _, next, err := a.api.GetConversationRepliesContext(ctx, &query)
			if err == nil {
				all, query.Cursor = append(all, page...), next
			}
			return fault("conversations.replies", err)
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func once(call func() error) error { return call() }

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return "", err
	}
	all, err := a.replies(ctx, in.Thread, since.Add(-skew), once)
	for _, m := range all {
		// Anyone can read a key and post it again.
		if self.wrote(&message{User: m.User, BotID: m.BotID}) && m.Metadata.EventType == postEvent && m.Metadata.EventPayload["key"] == key {
			return chat.MessageID(m.Timestamp), nil
		}
	}
	return "", err
}

// History implements surface.Historian.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error) {
	self, err := a.identity(ctx)
	if err != nil {
		return nil, err
	}
	all, err := a.replies(ctx, in.Thread, after, once)
	return self.posts(all, in.Thread.Channel, after), err
}

// posts decodes the entries that were posted after a time, as if they had come as events, oldest first and once each.
func (me identity) posts(entries []slackapi.Message, channel string, after time.Time) (all []chat.Inbound) {
	for _, entry := range entries {
		var m message
		data, _ := json.Marshal(entry)
		_ = json.Unmarshal(data, &m) // what a message cannot do without is checked next
		m.Channel = channel
		if in, err := me.inbound(&m); err == nil && in.Kind == chat.Post && in.SentAt.After(after) {
			all = append(all, in)
		}
	}
	slices.SortFunc(all, func(a, b chat.Inbound) int { return a.SentAt.Compare(b.SentAt) })
	return slices.CompactFunc(all, func(a, b chat.Inbound) bool { return a.ID == b.ID })
}
